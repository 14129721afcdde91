// Sphere-traces a floor under a grid of balls and boxes, with shadows and one bounce.
typedef struct {
    float distance;
    int material;
} Hit;

static Hit scene(float3 p)
{
    float2 cell = floor(p.xz / 3.0f);
    float3 q = (float3)(p.x - 3.0f * cell.x - 1.5f, p.y - 0.8f, p.z - 3.0f * cell.y - 1.5f);
    Hit hit;
    if ((int)(cell.x + cell.y) & 1) {
        hit.distance = length(q) - 0.8f;
        hit.material = 1;
    } else {
        hit.distance = length(fmax(fabs(q) - 0.5f, 0.0f)) - 0.1f;
        hit.material = 2;
    }
    if (p.y < hit.distance) {
        hit.distance = p.y;
        hit.material = 0;
    }
    return hit;
}

static Hit march(float3 from, float3 direction)
{
    float t = 0.02f;
    for (int i = 0; i < 96 && t < 40.0f; i++) {
        Hit hit = scene(from + t * direction);
        if (hit.distance < 0.002f)
            return (Hit){t, hit.material};
        t += hit.distance;
    }
    return (Hit){t, -1};
}

kernel void ray_march(global float *picture, int size)
{
    int x = get_global_id(0), y = get_global_id(1);
    float3 from = (float3)(0.2f, 3.0f, 0.0f), light = (float3)(0.48f, 0.8f, -0.36f);
    float3 direction = normalize((float3)((float)x / size - 0.5f, 0.1f - (float)y / size, 1.0f));
    float brightness = 0.0f, weight = 1.0f;
    for (int bounce = 0; bounce < 2; bounce++) {
        Hit hit = march(from, direction);
        if (hit.material < 0) {
            brightness += weight * 0.7f;
            break;
        }
        from += hit.distance * direction;
        float3 normal = normalize((float3)(scene(from + (float3)(0.01f, 0, 0)).distance,
                                           scene(from + (float3)(0, 0.01f, 0)).distance,
                                           scene(from + (float3)(0, 0, 0.01f)).distance) - scene(from).distance);
        float lit = dot(normal, light);
        if (lit < 0.0f || march(from, light).material >= 0)
            lit = 0.0f;
        brightness += weight * (0.1f + lit * (0.3f + 0.2f * hit.material));
        if (hit.material != 1)
            break;
        weight *= 0.5f;
        direction -= 2.0f * dot(direction, normal) * normal;
    }
    picture[y * size + x] = brightness;
}
