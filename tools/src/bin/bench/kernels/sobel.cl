kernel void sobel(global const uchar *in, global uchar *out, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    int left = max(x - 1, 0), right = min(x + 1, width - 1);
    global const uchar *above = in + max(y - 1, 0) * width;
    global const uchar *row = in + y * width;
    global const uchar *below = in + min(y + 1, height - 1) * width;
    int gx = above[right] + 2 * row[right] + below[right] - above[left] - 2 * row[left] - below[left];
    int gy = below[left] + 2 * below[x] + below[right] - above[left] - 2 * above[x] - above[right];
    out[y * width + x] = convert_uchar_sat((abs(gx) + abs(gy)) / 2);
}
