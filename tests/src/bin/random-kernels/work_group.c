// Runs a kernel that was compiled for the host. Work-items are coroutines, which yield at barriers.
#include <ucontext.h>

typedef void Kernel(unsigned *memory, unsigned *total, unsigned uniform);

unsigned host_group, host_item;
static ucontext_t scheduler, items[GROUP_SIZE];
static char stacks[GROUP_SIZE][1 << 18];
static int at_barrier;
static struct { Kernel *kernel; unsigned *memory, *total, uniform; } launch;

void host_barrier(void)
{
    at_barrier = 1;
    swapcontext(&items[host_item], &scheduler);
}

static void start_item(void)
{
    launch.kernel(launch.memory, launch.total, launch.uniform);
}

void host_run(Kernel *kernel, unsigned *memory, unsigned *total, unsigned uniform)
{
    launch.kernel = kernel, launch.memory = memory, launch.total = total, launch.uniform = uniform;
    for (host_group = 0; host_group < GROUPS; host_group++) {
        for (int i = 0; i < GROUP_SIZE; i++) {
            getcontext(&items[i]);
            items[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
            items[i].uc_link = &scheduler;
            makecontext(&items[i], start_item, 0);
        }
        do {
            at_barrier = 0;
            for (host_item = 0; host_item < GROUP_SIZE; host_item++)
                swapcontext(&scheduler, &items[host_item]);
        } while (at_barrier);
    }
}
