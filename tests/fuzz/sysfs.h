/*
 * The made-up sysfs of the sensors target, whose input is lines. One that starts with 'A' plus an
 * index into this list gives that file its content. One that starts with a digit polls so often.
 */
#pragma once

#define ZONE(number) "class/thermal/thermal_zone" #number "/"
#define CHIP(number) "class/hwmon/hwmon" #number "/"
#define SUPPLY(name) "class/power_supply/" #name "/"
#define CPUS "devices/system/cpu/"

static const struct {
    const char *path;
    const char *usual; /* its content in the seeds */
} sysfs_files[] = {
    {ZONE(0) "type", "x86_pkg_temp"},
    {ZONE(0) "temp", "45000"},
    {ZONE(0) "trip_point_0_type", "passive"},
    {ZONE(0) "trip_point_0_temp", "80000"},
    {ZONE(0) "trip_point_1_type", "critical"},
    {ZONE(0) "trip_point_1_temp", "100000"},
    {ZONE(1) "type", "acpitz"},
    {ZONE(1) "temp", "27800"},
    {CHIP(0) "name", "k10temp"},
    {CHIP(0) "temp1_input", "72000"},
    {CHIP(0) "temp1_crit", "95000"},
    {CHIP(0) "temp2_label", "Tdie"},
    {CHIP(0) "temp2_input", "52000"},
    {CHIP(1) "name", "nvme"},
    {CHIP(1) "temp1_input", "81850"},
    {CPUS "cpu0/thermal_throttle/package_throttle_count", "7"},
    {CPUS "cpufreq/policy0/scaling_max_freq", "3000000"},
    {CPUS "cpufreq/policy1/scaling_max_freq", "2000000"},
    {SUPPLY(AC) "type", "Mains"},
    {SUPPLY(AC) "online", "1"},
    {SUPPLY(BAT0) "type", "Battery"},
    {SUPPLY(BAT0) "scope", "System"},
    {"firmware/acpi/platform_profile", "balanced"},
};
