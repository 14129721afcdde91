// A byte buffer holds a header and records, which are reached by casts and by the offset of a member.
//! run test
//! in ushort 2 8 uint 0 int 10 float 1.5 int 20 float 2.5
//! out float 33 20

typedef struct { ushort count, first; } Header;
typedef struct { int key; float weight; } Record;

kernel void test(global const uchar *file, global float *out)
{
    global const Header *header = (global const Header *)file;
    global const Record *records = (global const Record *)(file + header->first);
    float sum = -1;
    for (int i = 0; i < header->count; i++)
        sum += records[i].key + records[i].weight;
    global const float *weight = &records[header->count - 1].weight;
    out[0] = sum;
    out[1] = ((global const Record *)((global const char *)weight - __builtin_offsetof(Record, weight)))->key;
}
