// Kernels as people first write them, with their sizes as arguments.

// One work-item for each row, which adds into the result's own memory.
kernel void matrix_vector(global float *y, global const float *matrix, global const float *x, int rows, int columns) {
    int row = get_global_id(0);
    if (row >= rows) return;
    y[row] = 0;
    for (int column = 0; column < columns; column++) y[row] += matrix[row * columns + column] * x[column];
}

// The mean of the samples within `reach` of each.
kernel void moving_average(global float *means, global const float *samples, int count, int reach) {
    int centre = get_global_id(0);
    float total = 0;
    for (int at = -reach; at <= reach; at++) total += samples[clamp(centre + at, 0, count - 1)];
    means[centre] = total / (2 * reach + 1);
}

// The sum of the digits of 16 numbers that follow each input.
kernel void digit_sums(global uint *sums, global const uint *numbers, uint base, uint digits) {
    uint total = 0;
    for (uint next = 0; next < 16; next++) {
        uint rest = numbers[get_global_id(0)] + next;
        for (uint digit = 0; digit < digits; digit++, rest /= base) total += rest % base;
    }
    sums[get_global_id(0)] = total;
}

// The longest run of bytes, up to `longest`, that also stands at most `window` bytes further on.
kernel void longest_match(global uint *lengths, global const uchar *bytes, int window, int longest) {
    global const uchar *here = bytes + get_global_id(0);
    int best = 0;
    for (int distance = 1; distance <= window; distance++) {
        int length = 0;
        while (length < longest && here[length] == here[distance + length]) length++;
        best = max(best, length);
    }
    lengths[get_global_id(0)] = best;
}

// Layers of the activation functions of neural networks.
kernel void activations(global float *out, global const float *in, int layers) {
    float x = in[get_global_id(0)];
    for (int layer = 0; layer < layers; layer++) {
        float gelu = 0.5f * x * (1 + erf(x * M_SQRT1_2_F)), softplus = log1p(exp(x));
        x = tanh(gelu) + 0.25f * pow(softplus, 0.7f) - 0.3f;
    }
    out[get_global_id(0)] = x;
}

// A hash that folds each 128-bit product.
kernel void wide_products(global ulong *out, global const ulong *in, ulong key, int rounds) {
    ulong state = in[get_global_id(0)];
    for (int round = 0; round < rounds; round++) state = (state * (state ^ key)) ^ mul_hi(state, state ^ key);
    out[get_global_id(0)] = state;
}
