// A table of string literals, and a private copy of one.
//! run test global=3
//! out int 3 208 5 214 0 99

constant char *constant names[] = {"one", "three", ""};

kernel void test(global int2 *out)
{
    size_t i = get_global_id(0);
    char letters[] = "abc";
    int length = 0;
    while (names[i][length])
        length++;
    out[i] = (int2)(length, names[i][0] + letters[i]);
}
