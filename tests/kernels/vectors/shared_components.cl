// Work-items store different components of one vector, and none undoes another's store.
//! run test global=4 local=4
//! out int 1 2 3 4  5 6 7 8  9 10 11 12  20 21 22 23
//! out float 1 2 3 _

kernel void test(global int4 *out, global float3 *three)
{
    local volatile short4 shared;
    int id = get_local_id(0);
    if (id == 0) { out[0].x = 1; out[1].xz = (int2)(5, 7); shared.x = 9; three->x = 1; }
    if (id == 1) { out[0].y = 2; out[1].odd = (int2)(6, 8); shared.y = 10; three->y = 2; }
    if (id == 2) { out[0].z = 3; shared.z = 11; three->z = 3; }
    if (id == 3) { out[0].w = 4; shared.w = 12; }
    out[3][id] = 20 + id;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0)
        out[2] = convert_int4(shared);
}
