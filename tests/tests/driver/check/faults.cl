// Each line that is at fault ends in `// !` and the kinds of its findings. No other line may have one.
//
// Each kernel runs in two work-groups of 32. `data` has 64 zeros, `fresh` 64 ints that nothing has written, `input` is
// read-only, `none` is null, and `shared` has room for 32 ints. `n` is 64.

#define KERNEL(name)                                                                                                   \
    kernel void name(global int *data, global int *fresh, global int *input, global int *none, local int *shared, int n)
#define ID get_global_id(0)
#define OWN get_local_id(0)

constant int table[4] = {1, 2, 3, 4};

KERNEL(past_the_end) {
    data[ID + 1] = 1; // ! out-of-bounds
}
KERNEL(before_the_start) {
    fresh[ID] = input[(int)ID - 1]; // ! out-of-bounds
}
KERNEL(far_away) {
    data[ID << 40] = 1; // ! out-of-bounds
}
KERNEL(into_another_buffer) {
    data[fresh - data + ID] = 1; // ! out-of-bounds
}
KERNEL(half_of_a_vector) {
    if (ID == 0) vstore4((int4)1, 0, data + n - 2); // ! out-of-bounds
}
KERNEL(along_a_chosen_pointer) {
    global int *at = n > 3 ? data : fresh;
    for (int i = 0; i <= n && ID == 0; i++, at++)
        *at = i; // ! out-of-bounds
}
KERNEL(through_a_stored_pointer) {
    global int *both[2] = {data, data + (1L << 40)};
    *(both[ID == 9] + ID) = 1; // ! out-of-bounds
}
KERNEL(in_a_table) {
    data[ID] = table[ID % 5]; // ! out-of-bounds
}
KERNEL(in_private_memory) {
    int few[4] = {n, n, 1, 2};
    few[ID % 5] = 3; // ! out-of-bounds
    data[ID] = few[n % 4];
}
KERNEL(in_a_short_loop) {
    int few[4] = {n, n, 1, 2};
    for (int i = 0; i <= 4; i++) {
        data[ID] += few[i]; // ! out-of-bounds
        data[ID] += table[i]; // ! out-of-bounds
        few[3 - i] = 1; // ! out-of-bounds
    }
}
KERNEL(in_a_member) {
    struct { int pair[2], other; } both = {{n, 1}, 2};
    for (int *at = both.pair; at != &both.pair[2]; at++) ++*at;
    data[ID] = both.pair[ID % 3]; // ! out-of-bounds
}
KERNEL(for_nothing) {
    int unused = data[ID + 1]; // ! out-of-bounds
}
KERNEL(in_local_memory) {
    local int tile[31];
    tile[OWN] = 1; // ! out-of-bounds
    shared[OWN + 1] = 1; // ! out-of-bounds
}
KERNEL(in_a_builtin) {
    data[ID] = frexp((float)n, fresh + ID + 1); // ! out-of-bounds
}
KERNEL(atomically) {
    atomic_inc(data + n); // ! out-of-bounds
}
KERNEL(through_null) {
    data[ID] = none[ID]; // ! null-pointer
}
KERNEL(off_the_grid) {
    fresh[ID] = *(global int *)((global char *)input + n / 32); // ! misaligned
}
KERNEL(to_an_input) {
    input[ID] = 1; // ! read-only
}
KERNEL(by_zero) {
    data[ID] = n / (int)ID; // ! division-by-zero
    fresh[ID] = n % (n - 64); // ! division-by-zero
}

KERNEL(unwritten_buffer) {
    data[ID] = fresh[ID] + 1; // ! unwritten
}
KERNEL(unwritten_counter) {
    atomic_inc(fresh + ID); // ! unwritten
}
KERNEL(unwritten_local) {
    if (OWN > 0) shared[OWN] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ID] = shared[31 - OWN] * 2; // ! unwritten
}
KERNEL(unwritten_copy_that_is_used) {
    shared[OWN] = fresh[ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[ID] = shared[31 - OWN] * 2; // ! unwritten
}
KERNEL(unwritten_and_used_on_one_path) {
    int sum = fresh[ID]; // ! unwritten
    for (int i = 0; i < OWN / 31; i++) sum *= n;
    data[ID] = sum;
}
KERNEL(copy_on_the_path_that_is_taken) {
    if (OWN < 8) shared[OWN] = 1;
    int sum = shared[OWN];
    if (OWN < 8) sum += n;
    data[ID] = sum;
}
KERNEL(mere_copy) {
    data[ID] = fresh[ID];
}

KERNEL(race_of_writes) {
    data[OWN] = ID; // ! race
}
KERNEL(missing_barrier) {
    shared[OWN] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[OWN] = ID, data[ID] = shared[OWN ^ 1]; // ! race
}
KERNEL(write_after_read) {
    fresh[ID] = data[0], data[0] = 5 * (ID == 1) + 6; // ! race
}
KERNEL(barrier_of_the_wrong_memory) {
    data[ID] = ID; barrier(CLK_LOCAL_MEM_FENCE); fresh[ID] = data[ID ^ 1]; // ! race
}
KERNEL(counter_read_too_soon) {
    atomic_inc(data + get_group_id(0));
    if (OWN == 31) fresh[ID] = data[get_group_id(0)]; // ! race
}
KERNEL(counter_of_all_groups) {
    atomic_inc(data);
    barrier(CLK_GLOBAL_MEM_FENCE);
    fresh[ID] = data[0]; // ! race
}
KERNEL(counter_cleared_by_one_group) {
    if (ID == 0) data[0] = 0; barrier(CLK_GLOBAL_MEM_FENCE); atomic_inc(data); // ! race
}
KERNEL(counter_cleared_with_no_barrier) {
    if (OWN == 0) data[get_group_id(0)] = 0; atomic_dec(data + get_group_id(0)); // ! race
}
KERNEL(copy_with_no_barrier) {
    shared[OWN] = 1; event_t done = async_work_group_copy(data + ID - OWN, shared, 32, 0); // ! race
    wait_group_events(1, &done);
}
KERNEL(right_counters) {
    if (OWN == 0) shared[0] = data[1 + get_group_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    atomic_inc(shared), atomic_max(shared, 5), atomic_inc(data + 1 + get_group_id(0));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    fresh[ID] = shared[0] + data[1 + get_group_id(0)];
    for (int seen = data[0], now; (now = atomic_cmpxchg(data, seen, seen + 1)) != seen;) seen = now;
}
KERNEL(own_component) {
    if (OWN == 0) fresh[ID] = ((global int2 *)data)[get_group_id(0)].y;
    if (OWN == 1) data[2 * get_group_id(0)] = 1;
}
KERNEL(last_component) {
    int4 whole = ((global int4 *)input)[ID % 17]; // ! out-of-bounds
    data[ID] = whole.w;
}
KERNEL(part_of_a_group) {
    if (OWN < 5) return;
    barrier(CLK_LOCAL_MEM_FENCE); // ! divergent-barrier
}
KERNEL(one_value_from_all) {
    data[0] = n;
    shared[0] = n;
    fresh[ID] = shared[0];
}
KERNEL(neighbouring_bytes) {
    ((global char *)fresh)[ID] = ID;
    ((local char *)shared)[OWN] = ID;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    data[ID] = ((global char *)fresh)[ID ^ 1] + ((local char *)shared)[OWN ^ 1];
}
KERNEL(right_reduction) {
    shared[OWN] = input[ID];
    for (int step = 16; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (OWN < step) shared[OWN] += shared[OWN + step];
    }
    if (OWN == 0) atomic_add(data, shared[0]);
}
KERNEL(many_barriers) {
    for (int round = 0; round < 5 * n; round++) {
        data[ID ^ round % 32] += 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
constant struct { int first[6]; long second; } record = {{1, 2}, 6};
KERNEL(struct_as_words) { data[ID] = ((constant int *)&record)[6]; }
KERNEL(own_components_of_a_vector) {
    global int2 *pair = (global int2 *)data + ID / 2;
    if (ID % 2) pair->y += n; else pair->x += n;
}
KERNEL(alternate_components) {
    global int4 *four = (global int4 *)data + ID / 4;
    if (ID % 4 == 0) four->xz += n;
    if (ID % 4 == 1) four->yw += n;
}
