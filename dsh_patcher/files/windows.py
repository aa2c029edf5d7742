"""Windows' access lists, tokens and ways to share a file, which Python does not reach. Import it only on Windows."""

import ctypes
import msvcrt
import os
import sys
from ctypes import byref, c_void_p, c_wchar_p, create_string_buffer, wintypes
from pathlib import Path
from typing import IO

assert sys.platform == "win32"

_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_OWNER, _ACCESS_LIST = 1, 4  # parts of a security descriptor
_TOKEN_QUERY, _TOKEN_USER = 8, 1
_THIS_PROCESS = c_void_p(-1)
_LARGEST_DESCRIPTOR = 1 << 17
# Error codes from a disk that has no access lists, such as FAT, or from a share that does not let us set them.
_NO_LISTS = (1, 5, 50)


def keep_private(folder: Path) -> None:
    """Closes a folder, and what is made in it later, to all but us, the owner of its parent, and the administrators."""
    if parent := _descriptor(folder.parent, _OWNER):
        owner, is_default = c_void_p(), wintypes.BOOL()
        _check(_security.GetSecurityDescriptorOwner(parent, byref(owner), byref(is_default)))
        trusted = ["SY", "BA", _user(), _as_text(owner) if owner else "BA"]
        rules = "D:P" + "".join(f"(A;OICI;FA;;;{who})" for who in dict.fromkeys(trusted))
        descriptor = c_void_p()
        _check(_security.ConvertStringSecurityDescriptorToSecurityDescriptorW(rules, 1, byref(descriptor), None))
        try:
            _check(_security.SetFileSecurityW(str(folder), _ACCESS_LIST, descriptor), _NO_LISTS)
        finally:
            _kernel.LocalFree(descriptor)


def copy_access(like: Path, path: Path) -> None:
    if descriptor := _descriptor(like, _ACCESS_LIST):
        _check(_security.SetFileSecurityW(str(path), _ACCESS_LIST, descriptor), _NO_LISTS)


def is_restricted() -> bool:
    """Whether this process has a restricted token, as in DSH's sandbox."""
    token = _open_token()
    try:
        return bool(_security.IsTokenRestricted(token))
    finally:
        _kernel.CloseHandle(token)


def open_for_appending(path: Path) -> IO[bytes]:
    """Python's own append mode is not inherited by a child, and lets no one else cut or delete the file."""
    append_only, share_all, open_existing = 0x120194, 7, 3
    _kernel.CreateFileW.restype = c_void_p
    handle = _kernel.CreateFileW(str(path), append_only, share_all, None, open_existing, 0, None)
    _check(handle != c_void_p(-1).value)
    return os.fdopen(msvcrt.open_osfhandle(handle, os.O_APPEND), "wb")


def _descriptor(path: Path, part: int) -> ctypes.Array[ctypes.c_char] | None:
    descriptor, needed = create_string_buffer(_LARGEST_DESCRIPTOR), wintypes.DWORD()
    found = _security.GetFileSecurityW(str(path), part, descriptor, len(descriptor), byref(needed))
    _check(found, _NO_LISTS)
    return descriptor if found else None


def _user() -> str:
    token, record, needed = _open_token(), create_string_buffer(256), wintypes.DWORD()
    try:
        _check(_security.GetTokenInformation(token, _TOKEN_USER, record, len(record), byref(needed)))
    finally:
        _kernel.CloseHandle(token)
    return _as_text(c_void_p.from_buffer(record))  # the record begins with a pointer to the user's id


def _open_token() -> c_void_p:
    token = c_void_p()
    _check(_security.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY, byref(token)))
    return token


def _as_text(identifier: c_void_p) -> str:
    text = c_wchar_p()
    _check(_security.ConvertSidToStringSidW(identifier, byref(text)))
    try:
        return str(text.value)
    finally:
        _kernel.LocalFree(text)


def _check(succeeded: int, harmless: tuple[int, ...] = ()) -> None:
    if not succeeded and ctypes.get_last_error() not in harmless:
        raise ctypes.WinError(ctypes.get_last_error())
