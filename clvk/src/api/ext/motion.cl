// Block motion estimation by exhaustive search. A work-group takes one macroblock of 16 x 16 pixels, and the range's
// offset is the first macroblock's corner. Vectors count quarter pixels, and lead from a block of the source to its match.
//
// Of equal costs, the one nearest the centre of the search wins. Pixels outside a frame are those of its edge.

#define ITEMS 64
// The search reaches 16 pixels across and 12 down, and refining it one more.
#define MARGIN ((int2)(17, 13))
#define WINDOW_WIDTH 52
#define WINDOW_HEIGHT 43

typedef struct {
    uint mb_block_type, subpixel_mode, sad_adjust_mode, search_path_type;
} accelerator_intel_t;

static int luma(read_only image2d_t frame, int2 at) {
    const sampler_t to_edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    return (int)(read_imagef(frame, to_edge, at).x * 255 + 0.5f);
}

static int4 four(local const int *pixels) { return (int4)(pixels[0], pixels[1], pixels[2], pixels[3]); }

// Four pixels of a row of the window. Between pixels they are mixed bilinearly.
static int4 window_row(local const int *window, int2 quarters, bool is_whole) {
    local const int *at = window + (quarters.y >> 2) * WINDOW_WIDTH + (quarters.x >> 2);
    if (is_whole) return four(at);
    int2 weight = quarters & 3;
    int4 upper = four(at) * (4 - weight.x) + four(at + 1) * weight.x;
    int4 lower = four(at + WINDOW_WIDTH) * (4 - weight.x) + four(at + WINDOW_WIDTH + 1) * weight.x;
    return (upper * (4 - weight.y) + lower * weight.y + 8) >> 4;
}

static int4 haar(int4 v) { return (int4)(v.x + v.y + v.z + v.w, v.x + v.y - v.z - v.w, v.x - v.y, v.z - v.w); }

// The cost of the 4 x 4 pixels at `corner` of the macroblock, against the window's that are `moved` from the centre.
static uint cost_of_tile(local const int *block, local const int *window, int2 corner, int2 moved, bool is_whole,
                         bool is_haar) {
    int4 rows[4];
    for (int y = 0; y < 4; y++) {
        int4 match = window_row(window, 4 * (MARGIN + corner + (int2)(0, y)) + moved, is_whole);
        rows[y] = four(block + (corner.y + y) * 16 + corner.x) - match;
    }
    uint4 sum = is_haar ? abs(haar(rows[0] + rows[1] + rows[2] + rows[3])) + abs(haar(rows[0] + rows[1] - rows[2] - rows[3]))
                              + abs(haar(rows[0] - rows[1])) + abs(haar(rows[2] - rows[3]))
                        : abs(rows[0]) + abs(rows[1]) + abs(rows[2]) + abs(rows[3]);
    return sum.x + sum.y + sum.z + sum.w;
}

// A candidate as one word, of which the least is the best: its cost, its distance from the centre, and its number.
static uint rank(local const int *block, local const int *window, int index, int split, int2 moved, bool is_whole,
                 bool is_haar, uint distance, uint number) {
    int side = 16 >> split;
    int2 corner = (int2)(index & ((1 << split) - 1), index >> split) * side;
    uint cost = 0;
    for (int y = 0; y < side; y += 4)
        for (int x = 0; x < side; x += 4) cost += cost_of_tile(block, window, corner + (int2)(x, y), moved, is_whole, is_haar);
    return min(cost, 0xffffu) << 16 | distance << 10 | number;
}

static int2 place(uint number, int2 radius) {
    int across = 2 * radius.x + 1;
    return (int2)(number % across, number / across) - radius;
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void block_motion_estimate_intel(
    accelerator_intel_t accelerator, read_only image2d_t src_image, read_only image2d_t ref_image,
    global const short2 *prediction_motion_vector_buffer, global short2 *motion_vector_buffer, global ushort *residuals) {
    local int block[16 * 16], window[WINDOW_WIDTH * WINDOW_HEIGHT];
    local uint best[16];
    local int2 vectors[16];

    int item = get_local_id(0), split = accelerator.mb_block_type, blocks = 1 << 2 * split;
    int2 macroblock = (int2)(get_group_id(0), get_group_id(1));
    int2 corner = (int2)(get_global_offset(0), get_global_offset(1)) + 16 * macroblock, predicted = 0;
    if (prediction_motion_vector_buffer)
        predicted = convert_int2(prediction_motion_vector_buffer[macroblock.y * get_num_groups(0) + macroblock.x]) / 4;

    for (int i = item; i < 16 * 16; i += ITEMS) block[i] = luma(src_image, corner + (int2)(i % 16, i / 16));
    for (int i = item; i < WINDOW_WIDTH * WINDOW_HEIGHT; i += ITEMS)
        window[i] = luma(ref_image, corner + predicted - MARGIN + (int2)(i % WINDOW_WIDTH, i / WINDOW_WIDTH));
    if (item < blocks) vectors[item] = 0;

    // Whole pixels come first. Then halves and quarters are tried round the best so far.
    for (int stage = 0; stage <= accelerator.subpixel_mode; stage++) {
        uint path = accelerator.search_path_type;
        int2 radius = stage > 0 ? (int2)1 : path == 0 ? (int2)2 : path == 1 ? (int2)4 : MARGIN - 1;
        int step = 4 >> stage, candidates = (2 * radius.x + 1) * (2 * radius.y + 1);
        if (item < blocks) best[item] = UINT_MAX;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int job = item; job < candidates * blocks; job += ITEMS) {
            int index = job & (blocks - 1), number = job >> 2 * split;
            int2 away = place(number, radius);
            atomic_min(&best[index], rank(block, window, index, split, vectors[index] + step * away, stage == 0,
                                          accelerator.sad_adjust_mode, abs(away.x) + abs(away.y), number));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < blocks) vectors[item] += step * place(best[item] & 0x3ff, radius);
    }

    if (item >= blocks) return;
    int2 at = (macroblock << split) + (int2)(item & ((1 << split) - 1), item >> split);
    size_t index = at.y * (get_num_groups(0) << split) + at.x;
    motion_vector_buffer[index] = convert_short2_sat(4 * predicted + vectors[item]);
    if (residuals) residuals[index] = best[item] >> 16;
}
