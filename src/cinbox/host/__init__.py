"""Host builtins, a module per capability, loaded when a program first calls one."""
