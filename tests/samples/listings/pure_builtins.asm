main:   mov x0, path
        mov x1, up
        sys 80              ; PATHJOIN
        sys 24
        mov x0, path
        sys 81              ; PATHBASENAME
        sys 24
        mov x0, path
        sys 82              ; PATHDIRNAME
        sys 24
        mov x0, path
        sys 101             ; BASE64ENC
        sys 102             ; BASE64DEC
        sys 100             ; SHA256
        sys 24
.data
path:   asciz "a/b//c"
up:     asciz "../d"
