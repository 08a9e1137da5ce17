/* Axes and marks in SVG. Coordinates are in the picture's own units, and scale with the screen. */
#pragma once

#include "client/probectl/report/page.h"

enum { PLOT_WIDTH = 440, PLOT_LEFT = 54, PLOT_LINE_HEIGHT = 14 };

enum scale { SCALE_LINEAR, SCALE_DECADES, SCALE_BYTES };

struct axis {
    enum scale scale;
    double low, high; /* the values at its ends; 0 while it is empty */
    double from, to;  /* their coordinates */
};

struct plot {
    struct page *page;
    struct axis x, y;
};

/* Whether a value has a place on a logarithmic axis. A contributed file may hold any number. */
bool plot_can_show(double value);

/* Widens an axis to hold a positive value. A linear one starts at 0. */
void axis_include(struct axis *axis, double value);

/* Widens an axis that holds a value to round ends. */
void axis_round(struct axis *axis);

/* The coordinate of a value, never beyond the ends. */
double axis_place(const struct axis *axis, double value);

void plot_open(struct page *page, double height, const char *description);
void plot_close(struct page *page);

/* Grid lines, their labels, and a title. Without one, the x axis has only the lines. */
void plot_x_axis(const struct plot *plot, const char *title);
void plot_y_axis(const struct plot *plot, const char *title);

/* These take coordinates. */
void plot_line(struct page *page, const char *classes, double x1, double y1, double x2, double y2);
void plot_text(struct page *page, const char *classes, double x, double y, const char *text);

/* Takes values. A noisy point is hollow. */
void plot_point(const struct plot *plot, const char *classes, double x, double y, bool noisy,
                const char *tooltip);
