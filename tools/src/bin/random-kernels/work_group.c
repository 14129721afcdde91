// Runs a kernel that was compiled for the host. Work-items are coroutines, which yield at barriers.
#include <stddef.h>
#include <string.h>
#include <ucontext.h>

typedef void Kernel(unsigned *memory, unsigned *total, unsigned uniform, const unsigned *edge, unsigned count);

static size_t group, item;
static ucontext_t scheduler, items[GROUP_SIZE];
static char stacks[GROUP_SIZE][1 << 18];
static int at_barrier;
static struct { Kernel *kernel; unsigned *memory, *total, uniform, count; const unsigned *edge; } launch;

size_t host_group(void) { return group; }
size_t host_item(void) { return item; }

// For each line of a program, a bit for each work-item that has reached it.
unsigned host_reached[MAX_LINES];
void host_reach(unsigned line) { host_reached[line] |= 1u << (group * GROUP_SIZE + item); }

void host_barrier(void)
{
    at_barrier = 1;
    swapcontext(&items[item], &scheduler);
}

static void start_item(void)
{
    launch.kernel(launch.memory, launch.total, launch.uniform, launch.edge, launch.count);
}

void host_run(Kernel *kernel, unsigned *memory, unsigned *total, unsigned uniform, const unsigned *edge, unsigned count)
{
    launch.kernel = kernel, launch.memory = memory, launch.total = total, launch.uniform = uniform;
    launch.edge = edge, launch.count = count;
    memset(host_reached, 0, sizeof host_reached);
    for (group = 0; group < GROUPS; group++) {
        for (int i = 0; i < GROUP_SIZE; i++) {
            getcontext(&items[i]);
            items[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
            items[i].uc_link = &scheduler;
            makecontext(&items[i], start_item, 0);
        }
        do {
            at_barrier = 0;
            for (item = 0; item < GROUP_SIZE; item++)
                swapcontext(&scheduler, &items[item]);
        } while (at_barrier);
    }
}
