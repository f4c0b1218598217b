; Adds up the numbers from 1 to 100, on the UCPU machine.

main:   mov x1, 0               ; The sum.
        mov x2, 100
next:   add x1, x2
        dec x2
        cbnz x2, next
        out x1
        halt
