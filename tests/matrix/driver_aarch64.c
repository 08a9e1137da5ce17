#include "lib/probes/matrix/sweep.h"
#include "tests/matrix/driver.h"

/* Detection goes by behaviour, so it finds a model by itself. */
const struct unit *driver_unit(unsigned model, const char *family, probed_error *error)
{
    (void)model;
    return sweep_find_unit(family, error);
}
