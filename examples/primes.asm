; The primes below N, by the sieve of Eratosthenes:  cinbox primes.asm 100

.equ MALLOC, 20
.equ PRINT_STR, 24
.equ ATOI, 35
.equ ARGV, 130

main:   mov x0, 0
        sys ARGV
        sys ATOI
        mov x10, x0             ; N
        sys MALLOC              ; A byte for each number. Fresh memory is zero.
        mov x11, x0
        mov x1, 1
next:   inc x1
        bge x1, x10, done
        addi x2, x11, x1
        lb x2, [x2]
        cbnz x2, next
        call show
        mov x2, x1
        mul x2, x1
strike: bge x2, x10, next
        addi x3, x11, x2
        sb x12, [x3]
        add x2, x1
        jmp strike
done:   out 10
        halt

; Prints x1, after a blank unless it is the first. Leaves 1 in x12.
show:   cbz x12, number
        mov x0, blank
        sys PRINT_STR
number: mov x12, 1
        out x1
        ret

.data
blank:  asciz " "
