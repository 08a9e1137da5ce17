/* Cells of CSV, by RFC 4180. */
#pragma once

#include <stdio.h>

void csv_put_text(FILE *out, const char *text);
