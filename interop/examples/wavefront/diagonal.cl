// Each cell is the cost of the cheapest path to it from the top left corner, in steps right or down. A tile needs
// the tiles above it and to its left, so one launch does one diagonal of tiles.

#define TILE 16

// `cost` in main.rs is its twin.
uint cost(uint x, uint y, uint seed)
{
    return ((x / 8 * 73856093u ^ y / 8 * 19349663u) + seed) * 2654435761u >> 28;
}

uint total_at(read_write image2d_t totals, int2 place)
{
    return any(place < 0) ? UINT_MAX : read_imageui(totals, place).x;
}

kernel __attribute__((reqd_work_group_size(TILE, 1, 1)))
void diagonal(read_write image2d_t totals, int index, uint seed)
{
    local uint tile[TILE + 1][TILE + 1];
    int lane = get_local_id(0);
    int tile_x = max(index - (get_image_height(totals) / TILE - 1), 0) + get_group_id(0);
    int2 corner = (int2)(tile_x, index - tile_x) * TILE;

    tile[0][lane + 1] = index == 0 && lane == 0 ? 0 : total_at(totals, corner + (int2)(lane, -1));
    tile[lane + 1][0] = total_at(totals, corner + (int2)(-1, lane));
    for (int step = 0; step < 2 * TILE - 1; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int y = step - lane;
        if (y >= 0 && y < TILE) {
            int2 place = corner + (int2)(lane, y);
            uint total = min(tile[y][lane + 1], tile[y + 1][lane]) + cost(place.x, place.y, seed);
            tile[y + 1][lane + 1] = total;
            write_imageui(totals, place, total);
        }
    }
}
