// An empty struct takes no room, and a last member is indexed past its declared length.
//! run test
//! in int 3 10 20 30
//! out int 60

typedef struct {} Nothing;
typedef struct { int count; Nothing nothing; int items[1]; } List;

static int total(Nothing unused, global const List *list)
{
    int sum = 0;
    for (int i = 0; i < list->count; i++)
        sum += list->items[i];
    return sum;
}

kernel void test(global const List *list, global int *out)
{
    Nothing nothing = list->nothing;
    *out = total(nothing, list);
}
