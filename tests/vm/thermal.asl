/*
 * A thermal zone that the guest can heat, as Debian's kernel has no emul_temp. It reads 30 C plus
 * the second serial port's scratch register. ACPI counts in tenths of a kelvin.
 */
DefinitionBlock ("", "SSDT", 2, "PROBED", "THERMAL", 1)
{
    OperationRegion (\SCRA, SystemIO, 0x2FF, 1)
    Field (\SCRA, ByteAcc, NoLock, Preserve) { HEAT, 8 }

    ThermalZone (\_TZ.TZ00)
    {
        Method (_TMP) { Return (3032 + HEAT * 10) }
        Method (_CRT) { Return (3732) } /* 100 C */
    }
}
