// With no local size, groups may reach past the range. Their extra work-items must leave no trace.
//! run mark global=3,5,2
//! out int 0..30 0xcdcdcdcd*34
//! inout int 0 0 -> int 30 352
//! run mark global=13 offset=2
//! out int 0..13 0xcdcdcdcd*51
//! inout int 0 0 -> int 13 1311

kernel void mark(global int *places, global int *totals) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t place = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + x;
    places[place] = place;
    atomic_inc(totals);
    if (place == 0) totals[1] = get_global_size(0) * 100 + get_global_size(1) * 10 + get_global_size(2);
}
