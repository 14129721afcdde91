// A kernel is called by another, and launched itself.
//! run scale global=2
//! inout int 1 2 -> int 3 6
//! value int 3 _ long 0
//! run twice global=2
//! inout int 1 2 -> int 17 27

typedef struct { int factor; long offset; } Line;

kernel void scale(global int *values, Line line)
{
    values[get_global_id(0)] = values[get_global_id(0)] * line.factor + line.offset;
    line.factor = 0;
}

kernel void twice(global int *values)
{
    Line line = {2, 1};
    scale(values, line);
    line.factor += 3;
    line.offset++;
    scale(values, line);
}
