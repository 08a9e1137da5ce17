/* The clock check, for a machine with no sensor. */
#pragma once

/* Dependent adds a second, at best, over about a fifth of a millisecond. */
double speed_check(void);
