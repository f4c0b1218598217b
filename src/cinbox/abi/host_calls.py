"""The host builtins: one row gives a builtin's signature, `SYS` number, home and capabilities."""

from __future__ import annotations

from .signatures import SIMPLE_KINDS, Signature

# The string parameters that hold content of any length. Every other names something, and is short.
CONTENT_PARAMETERS = ("text", "s", "body", "value")
LONGEST_NAME = 1 << 20


class HostCall:
    """A builtin that has a `SYS` number. Most reach outside the guest.

    `home` is the module of `host/` that defines `name`, or with a `#` the runtime function that serves it. `number` and
    `sys_name` are what assembly calls it by. `needs` lists the capabilities that the sandbox must grant.
    """

    def __init__(self, declaration: str, number: int, sys_name: str, home: str, needs: str = "") -> None:
        self.declaration = declaration
        self.name = declaration.partition("(")[0]
        self.number = number
        self.sys_name = sys_name
        self.home = home
        self.needs = needs.split()

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The kind and the name of each."""
        words = self.declaration.partition("(")[2].partition(")")[0].replace(",", "").split()
        return list(zip(words[::2], words[1::2], strict=True))

    @property
    def result(self) -> str:
        """The kind of the result."""
        return self.declaration.rpartition(" ")[2]

    @property
    def signature(self) -> Signature:
        return Signature([SIMPLE_KINDS[kind] for kind, _ in self.parameters], SIMPLE_KINDS[self.result])


def blocked_message(number: int, sys_name: str) -> str:
    """The error for a call that needs a capability which the sandbox has not granted."""
    return f"Host capability disabled in sandbox mode (SYS {number}: {sys_name})"


HOST_CALLS = {
    call.name: call
    for call in (
        HostCall("input_str() -> string", 131, "READLINE", "input#read_line"),
        HostCall("arg_count() -> int", 129, "ARGC", "process#arg_count"),
        HostCall("arg(int i) -> string", 130, "ARGV", "process#arg"),
        HostCall("time_ms() -> int", 91, "TIMEMS", "process#time_ms"),
        HostCall("time_us() -> int", 138, "TIMEUS", "process#time_us"),
        HostCall("time_ns() -> int", 139, "TIMENS", "process#time_ns"),
        HostCall("sleep_ms(int ms) -> int", 92, "SLEEPMS", "sleep", "sleep"),
        HostCall("file_read(string path) -> string", 51, "FILEREAD", "files", "files"),
        HostCall("file_write(string path, string text) -> int", 52, "FILEWRITE", "files", "files"),
        HostCall("file_append(string path, string text) -> int", 53, "FILEAPPEND", "files", "files"),
        HostCall("file_exists(string path) -> int", 54, "FILEEXISTS", "files", "files"),
        HostCall("file_delete(string path) -> int", 55, "FILEDELETE", "files", "files"),
        HostCall("file_size(string path) -> int", 56, "FILESIZE", "files", "files"),
        HostCall("file_mtime(string path) -> int", 88, "FILEMTIME", "files", "files"),
        HostCall("file_copy(string src, string dst) -> int", 84, "FILECOPY", "files", "files"),
        HostCall("file_move(string src, string dst) -> int", 85, "FILEMOVE", "files", "files"),
        HostCall("mkdir(string path) -> int", 57, "MKDIR", "files", "files"),
        HostCall("is_dir(string path) -> int", 87, "ISDIR", "files", "files"),
        HostCall("dir_list(string path) -> string", 58, "DIRLIST", "files", "files"),
        HostCall("dir_remove(string path) -> int", 86, "DIRREMOVE", "files", "files"),
        HostCall("cwd() -> string", 66, "CWD", "files", "files"),
        HostCall("chdir(string path) -> int", 90, "CHDIR", "files", "files"),
        HostCall("temp_dir() -> string", 89, "TEMPDIR", "files", "files"),
        HostCall("path_join(string a, string b) -> string", 80, "PATHJOIN", "paths#join_path"),
        HostCall("path_basename(string path) -> string", 81, "PATHBASENAME", "paths#basename"),
        HostCall("path_dirname(string path) -> string", 82, "PATHDIRNAME", "paths#dirname"),
        HostCall("path_abs(string path) -> string", 83, "PATHABS", "files", "files"),
        HostCall("getenv(string name) -> string", 61, "GETENV", "environment", "environment"),
        HostCall("setenv(string name, string value) -> int", 62, "SETENV", "environment", "environment"),
        HostCall("os_name() -> string", 63, "OSNAME", "environment", "environment"),
        HostCall("arch_name() -> string", 94, "ARCHNAME", "environment", "environment"),
        HostCall("hostname() -> string", 64, "HOSTNAME", "environment", "environment"),
        HostCall("username() -> string", 65, "USERNAME", "environment", "environment"),
        HostCall("home_dir() -> string", 67, "HOMEDIR", "environment", "environment"),
        HostCall("cpu_count() -> int", 93, "CPUCOUNT", "environment", "environment"),
        HostCall("mem_info() -> string", 95, "MEMINFO", "environment", "environment"),
        HostCall("is_android() -> int", 96, "ISANDROID", "environment", "environment"),
        HostCall("exec(string cmd) -> int", 59, "EXEC", "processes", "processes"),
        HostCall("exec_output(string cmd) -> string", 60, "EXECOUTPUT", "processes", "processes"),
        HostCall("sha256(string s) -> string", 100, "SHA256", "sha256#digest"),
        HostCall("base64_encode(string s) -> string", 101, "BASE64ENC", "base64#encode"),
        HostCall("base64_decode(string s) -> string", 102, "BASE64DEC", "base64#decode"),
        HostCall("http_get(string url) -> string", 97, "HTTPGET", "http", "network"),
        HostCall("http_post(string url, string body) -> string", 98, "HTTPPOST", "http", "network"),
        HostCall(
            "http_req(string method, string url, string headers, string body) -> string",
            145,
            "HTTPREQ",
            "http",
            "network",
        ),
        HostCall("http_code() -> int", 146, "HTTPCODE", "http", "network"),
        HostCall("download(string url, string path) -> int", 99, "DOWNLOAD", "http", "network files"),
        HostCall("dns_lookup(string host) -> string", 157, "DNSLOOKUP", "sockets", "network"),
        HostCall("tcp_dial(string host, int port) -> int", 147, "TCPDIAL", "sockets", "network"),
        HostCall("tcp_listen(int port) -> int", 151, "TCPLISTEN", "sockets", "network"),
        HostCall("tcp_accept(int listener) -> int", 152, "TCPACCEPT", "sockets", "network"),
        HostCall("tcp_send(int fd, bytes buf, int n) -> int", 148, "TCPSEND", "sockets", "network"),
        HostCall("tcp_recv(int fd, buffer buf, int max) -> int", 149, "TCPRECV", "sockets", "network"),
        HostCall("tcp_close(int fd) -> int", 150, "TCPCLOSE", "sockets", "network"),
        HostCall("udp_open(int port) -> int", 153, "UDPOPEN", "sockets", "network"),
        HostCall(
            "udp_sendto(int fd, string host, int port, bytes buf, int n) -> int", 154, "UDPSENDTO", "sockets", "network"
        ),
        HostCall(
            "udp_recvfrom(int fd, buffer buf, int max, buffer src) -> int", 155, "UDPRECVFROM", "sockets", "network"
        ),
        HostCall("udp_close(int fd) -> int", 156, "UDPCLOSE", "sockets", "network"),
        HostCall("dlopen(string path) -> int", 140, "DLOPEN", "ffi", "ffi"),
        HostCall("dlsym(int lib, string name) -> int", 141, "DLSYM", "ffi", "ffi"),
        HostCall("ffi_call(int fn, bytes args, int n) -> int", 142, "FFICALL", "ffi", "ffi"),
        HostCall("ffi_callf(int fn, bytes args, int n) -> float", 143, "FFICALLF", "ffi", "ffi"),
        HostCall("lib_close(int lib) -> int", 144, "LIBCLOSE", "ffi", "ffi"),
        HostCall("canvas(int w, int h) -> void", 43, "CANVASNEW", "canvas", "canvas"),
        HostCall("set_color(int rgb) -> void", 44, "CANVASSET", "canvas", "canvas"),
        HostCall("fill_rect(int x, int y, int w, int h) -> void", 45, "CANVASRECT", "canvas", "canvas"),
        HostCall("fill_circle(int cx, int cy, int r) -> void", 46, "CANVASCIRC", "canvas", "canvas"),
        HostCall("draw_line(int x0, int y0, int x1, int y1) -> void", 48, "CANVASLINE", "canvas", "canvas"),
        HostCall("draw_text(int x, int y, string s) -> void", 47, "CANVASTEXT", "canvas", "canvas"),
        HostCall("save_png(string path) -> int", 49, "CANVASSAVE", "canvas", "canvas files"),
        HostCall("show_canvas() -> int", 50, "CANVASSHOW", "canvas", "canvas processes"),
    )
}

# With the calls that only the library and the runtime make. Each is gated and reported as the builtin that it serves.
ALL_CALLS = HOST_CALLS | {
    "tcp_recv_through_newline": HostCall(
        "tcp_recv_through_newline(int fd, buffer buf, int max) -> int", 149, "TCPRECV", "sockets", "network"
    ),
    "put_sha256": HostCall("put_sha256(string s, buffer digest) -> void", 100, "SHA256", "hashing"),
}

# Code CIN's builtins for windows, keys, sound and phones, with their `SYS` numbers and names. cinbox has none of them.
NOT_PROVIDED = {
    "audio_play": (39, "AUDIOPLAY"),
    "audio_stop": (40, "AUDIOSTOP"),
    "audio_volume": (41, "AUDIOVOL"),
    "audio_wait": (42, "AUDIOWAIT"),
    "termux_available": (68, "TERMUXAVAIL"),
    "termux_notify": (69, "TERMUXNOTIFY"),
    "termux_toast": (70, "TERMUXTOAST"),
    "termux_clipboard_get": (71, "TERMUXCLIPGET"),
    "termux_clipboard_set": (72, "TERMUXCLIPSET"),
    "termux_battery": (73, "TERMUXBATTERY"),
    "termux_vibrate": (74, "TERMUXVIBRATE"),
    "termux_tts": (75, "TERMUXTTS"),
    "termux_location": (76, "TERMUXLOCATION"),
    "termux_wifi_info": (77, "TERMUXWIFI"),
    "termux_dialog": (78, "TERMUXDIALOG"),
    "termux_sms_send": (79, "TERMUXSMS"),
    "clipboard_get": (103, "CLIPGET"),
    "clipboard_set": (104, "CLIPSET"),
    "notify": (105, "NOTIFY"),
    "open_url": (106, "OPENURL"),
    "android_intent": (107, "ANDROIDINTENT"),
    "termux_call": (108, "TERMUXCALL"),
    "termux_share": (109, "TERMUXSHARE"),
    "termux_torch": (110, "TERMUXTORCH"),
    "termux_volume": (111, "TERMUXVOLUME"),
    "termux_brightness": (112, "TERMUXBRIGHT"),
    "termux_camera_photo": (113, "TERMUXCAMERA"),
    "termux_fingerprint": (114, "TERMUXFINGER"),
    "termux_sensor": (115, "TERMUXSENSOR"),
    "key_hit": (116, "KEYHIT"),
    "get_key": (117, "KEYGET"),
    "key_flush": (118, "KEYFLUSH"),
    "gui_new": (119, "GUINEW"),
    "gui_update": (120, "GUIUPDATE"),
    "gui_close": (121, "GUICLOSE"),
    "gui_closed": (122, "GUICLOSED"),
    "mouse_x": (123, "MOUSEX"),
    "mouse_y": (124, "MOUSEY"),
    "mouse_button": (125, "MOUSEBTN"),
    "audio_pos": (126, "AUDIOPOS"),
    "beep": (127, "AUDIOBEEP"),
    "gui_active": (128, "GUIACTIVE"),
    "audio_duration": (132, "AUDIODUR"),
    "audio_playing": (133, "AUDIOPLAYING"),
    "audio_pause": (134, "AUDIOPAUSE"),
    "audio_resume": (135, "AUDIORESUME"),
    "audio_level": (136, "AUDIOLEVEL"),
    "vkb_show": (158, "VKBSHOW"),
    "vkb_hide": (159, "VKBHIDE"),
}
