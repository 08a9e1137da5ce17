/* A loop for `probectl explain` to find. */
__attribute__((visibility("default"))) unsigned long spin(unsigned long count);

unsigned long spin(unsigned long count)
{
    unsigned long value = 1;

    for (unsigned long i = 0; i < count; i++)
        value = value * value + i;
    return value;
}
