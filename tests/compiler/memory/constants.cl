// Tables of doubles, of structs with padding, and of pointers into other tables.
//@ requires cl_khr_fp64
//@ run look_up 3
//@   out double 0.1 -0 1e300
//@   out int 121 110 104
//@   out long 15 5 -3
constant double DOUBLES[] = {0.1, -0.0, 1e300};
constant char *constant WORDS[] = {"zy", "on", "th"};
constant struct { char tag; long3 values; constant int *link; } ROWS[] = {{1, (long3)(4, 5, 6), 0}, {2, (long3)(7), 0}};
constant int NUMBERS[] = {1, 2, -3, 5, 15};
constant int *constant PICKS[] = {&NUMBERS[4], NUMBERS + 3, NUMBERS + 2};

kernel void look_up(global double *doubles, global int *letters, global long *picks)
{
    int me = get_global_id(0);
    doubles[me] = DOUBLES[me];
    letters[me] = WORDS[me][1];
    picks[me] = *PICKS[me] + ROWS[me % 2].values.y - (me % 2 ? 7 : 5) + (ROWS[me % 2].link != 0);
}
