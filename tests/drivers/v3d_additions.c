// What v3d's no-op kernel lacks for v3dv's compute shaders. It is preloaded in front of that.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

enum { PRIMARY_NODE = 0, RENDER_NODE = 2 };
// DRM_IOCTL_V3D_SUBMIT_CSD and DRM_IOCTL_SYNCOBJ_SIGNAL, without their sizes and directions.
enum { SUBMIT_COMPUTE = 0x6447, SIGNAL = 0x64c5 };

// The start of libdrm's drmDevice.
struct device {
    char **nodes;
    int available_nodes;
};

// v3dv lists a GPU only if some device has a primary node, which on a Raspberry Pi is the display's.
int drmGetDevices2(uint32_t flags, struct device **devices, int room)
{
    int (*next)(uint32_t, struct device **, int) = dlsym(RTLD_NEXT, "drmGetDevices2");
    int count = next(flags, devices, room);
    for (int i = 0; devices && i < count; i++) {
        devices[i]->nodes[PRIMARY_NODE] = devices[i]->nodes[RENDER_NODE];
        devices[i]->available_nodes |= 1 << PRIMARY_NODE;
    }
    return count;
}

int ioctl(int file, unsigned long request, void *argument)
{
    int (*next)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
    uint16_t number = request;
    return number == SUBMIT_COMPUTE || number == SIGNAL ? 0 : next(file, request, argument);
}
