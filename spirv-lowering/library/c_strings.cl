// The functions of C's library that Clang calls for `__builtin_memcmp`, `__builtin_strlen` and their like.

int memcmp(const private void *left, const private void *right, size_t count)
{
    const private uchar *a = left, *b = right;
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

int strncmp(const private char *a, const private char *b, size_t count)
{
    for (size_t i = 0; i < count && (a[i] || b[i]); i++)
        if (a[i] != b[i])
            return (uchar)a[i] - (uchar)b[i];
    return 0;
}

int strcmp(const private char *a, const private char *b) { return strncmp(a, b, ULONG_MAX); }

size_t strlen(const private char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}
