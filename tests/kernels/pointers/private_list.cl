// A linked list of private nodes is built, sorted by insertion and walked.
//! run test global=2
//! inout int 5 3 9 1 7 2 8 6 4 0 -> int 1 3 5 7 9 0 2 4 6 8

typedef struct Node { int key; struct Node *next; } Node;

kernel void test(global int *keys)
{
    keys += 5 * get_global_id(0);
    Node nodes[5], *head = 0;
    for (int i = 0; i < 5; i++) {
        Node **link = &head;
        while (*link && (*link)->key < keys[i])
            link = &(*link)->next;
        nodes[i] = (Node){keys[i], *link};
        *link = &nodes[i];
    }
    for (Node *node = head; node; node = node->next)
        *keys++ = node->key;
}
