// A workload's picture: a bar and a point of a line in each column, both from 0 to 1.

const uint COLUMNS = 256;

#ifndef CHART_SET
#define CHART_SET 2
#define CHART_ACCESS writeonly
#endif
layout(set = CHART_SET, binding = 0) CHART_ACCESS buffer Chart {
    vec2 columns[COLUMNS];
};
