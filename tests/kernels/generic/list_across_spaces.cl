// A list's nodes lie in three address spaces, and are copied whole through generic pointers.
//! options -cl-std=CL3.0
//! requires __opencl_c_generic_address_space
//! run test
//! out ulong _ _
//! out int 123 1 8

typedef struct Node { int digit; struct Node *next; } Node;

kernel void test(global ulong *room, global int *out)
{
    local Node shared;
    Node mine = {3, NULL}, *head = (global Node *)room;
    shared = (Node){2, &mine};
    *head = (Node){1, &shared};
    int number = 0;
    for (Node *node = head; node;) {
        Node copy = *node;
        number = number * 10 + copy.digit;
        node = copy.next;
    }
    out[0] = number;
    out[1] = (local Node *)head->next == &shared;
    out[2] = (char *)&head->next->next - (char *)head->next;
}
