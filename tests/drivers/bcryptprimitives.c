// The one function of Windows' bcryptprimitives.dll that Rust's standard library calls. Wine 8 lacks that library.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count)
{
    return RtlGenRandom(bytes, (ULONG)count);
}
