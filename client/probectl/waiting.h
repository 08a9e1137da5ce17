/* The `waiting` field of a status, for people. */
#pragma once

#include "client/probectl/format.h"

/* As "3 figures wait for a first measurement". */
struct text waiting_describe(const msgpack_object *entry);

/* Prints each cause with its keys and what the user can do about it. */
void waiting_print(const msgpack_object *status, bool saved);
