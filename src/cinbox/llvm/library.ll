; The code around the guest in a C library. abi/c_library.py has the design.
;
; library.py fills in each name that follows a dollar sign. There, `at(WORD)` is an instruction that gives the address of
; a private word, an option or a control word of %memory.
;
; A library may have any name. So no symbol of our own may end as an exported one does, nor hold `_call_`.

; @empty_text, and the errors that need no guest.
$fixed_texts
@newline = private constant [1 x i8] c"\0A"
@no_options = private constant [$option_bytes x i8] zeroinitializer
@stdout = external global ptr
@stderr = external global ptr

declare i32 @munmap(ptr, i64)
declare i64 @fwrite(ptr, i64, i64, ptr)
declare i32 @fflush(ptr)
declare i64 @pthread_self()
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)
declare i32 @pthread_attr_destroy(ptr)

; What the host calls.

define ptr @${name}_open(ptr %given) $attributes {
start:
  %frame = alloca [$first_argument_slot x i64]
  %has_options = icmp ne ptr %given, null
  %options = select i1 %has_options, ptr %given, ptr @no_options
  %asked_size = call i64 @option(ptr %options, i64 $mem_size_option, i64 $default_mem_size)
  %not_small = call i64 @llvm.umax(i64 %asked_size, i64 $least_mem_size)
  %mem_size = call i64 @llvm.umin(i64 %not_small, i64 $most_mem_size)
  %holds_data = icmp uge i64 %mem_size, $least_usable_size
  %is_allowed = icmp ule i64 %mem_size, $most_usable_size
  %is_usable = and i1 %holds_data, %is_allowed
  br i1 %is_usable, label %map, label %refuse
map:
  %default_stack = call i64 @llvm.umin(i64 %mem_size, i64 $most_default_stack)
  %asked_stack = call i64 @option(ptr %options, i64 $stack_size_option, i64 %default_stack)
  %roomy_stack = call i64 @llvm.umax(i64 %asked_stack, i64 $least_stack)
  %bounded_stack = call i64 @llvm.umin(i64 %roomy_stack, i64 $most_mem_size)
  %stack_size = and i64 %bounded_stack, -$margin
$map_lines
  %below = add i64 %stack_size, $besides_stack
  %above = add i64 $memory_end, $margins
  %mapped = add i64 %below, %above
  %pages = call ptr @cinbox_map(i64 %mapped)
  %is_mapped = icmp ne ptr %pages, null
  br i1 %is_mapped, label %fill, label %refuse
fill:
  %memory = getelementptr i8, ptr %pages, i64 %below
  call void @fill(ptr %memory)
$control_stores
  %own_options = $at(mem_size)
  call void @llvm.memcpy(ptr %own_options, ptr %options, i64 $option_bytes, i1 false)
  store i64 %mem_size, ptr %own_options
  %most_steps = call i64 @option(ptr %options, i64 $max_instructions_option, i64 $default_max_instructions)
  %bounded_steps = call i64 @llvm.umin(i64 %most_steps, i64 $endless)
  %most_steps.at = $at(max_instructions)
  store i64 %bounded_steps, ptr %most_steps.at
  %pages.at = $at(pages)
  store ptr %pages, ptr %pages.at
  %mapped.at = $at(mapped)
  store i64 %mapped, ptr %mapped.at
  %end.at = $at(memory_end)
  store i64 $memory_end, ptr %end.at
  %top = getelementptr i8, ptr %memory, i64 $stack_top
  %guest_stack.at = $at(guest_stack)
  store ptr %top, ptr %guest_stack.at
  %limit = getelementptr i8, ptr %pages, i64 $below_stack
  %limit.at = $at(stack_limit)
  store ptr %limit, ptr %limit.at
  %seed = call i64 @option(ptr %options, i64 $seed_option, i64 0)
  %has_seed = icmp ne i64 %seed, 0
  br i1 %has_seed, label %set_seed, label %initialise
set_seed:
  %random.at = $at(random_state)
  store i64 %seed, ptr %random.at
  %seeded.at = $at(random_seeded)
  store i64 1, ptr %seeded.at
  br label %initialise
initialise:
  %code = call i32 @enter(ptr %memory, i64 $start_number, ptr %frame)
  %has_failed = icmp ne i32 %code, 0
  br i1 %has_failed, label %abandon, label %done
done:
  ret ptr %memory
abandon:
  %error = call ptr @error_text(ptr %memory)
  call void @explain(ptr %options, ptr %error)
  call i32 @munmap(ptr %pages, i64 %mapped)
  ret ptr null
refuse:
  %reason = phi ptr [@wrong_size, %start], [@no_room, %map]
  call void @explain(ptr %options, ptr %reason)
  ret ptr null
}

define void @${name}_close(ptr %memory) $attributes {
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %done, label %look
look:
  %state.at = $at(state)
  %state = load i64, ptr %state.at
  %is_idle = icmp eq i64 %state, $idle
  br i1 %is_idle, label %unmap, label %done
unmap:
  %pages.at = $at(pages)
  %pages = load ptr, ptr %pages.at
  %mapped.at = $at(mapped)
  %mapped = load i64, ptr %mapped.at
  call i32 @munmap(ptr %pages, i64 %mapped)
  br label %done
done:
  ret void
}

define ptr @${name}_error(ptr %memory) $attributes {
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %refuse, label %look
look:
  %error.at = $at(error)
  %error = load ptr, ptr %error.at
  ret ptr %error
refuse:
  ret ptr @no_instance
}

define i64 @${name}_length(ptr %text) $attributes {
  %is_null = icmp eq ptr %text, null
  %chosen = select i1 %is_null, ptr @empty_text, ptr %text
  %length.at = getelementptr i64, ptr %chosen, i64 -1
  %length = load i64, ptr %length.at
  ret i64 %length
}

; The text of the latest failure. Its length is the first word of the mapping.
define internal ptr @error_text(ptr %memory) nounwind {
  %pages.at = $at(pages)
  %pages = load ptr, ptr %pages.at
  %text = getelementptr i64, ptr %pages, i64 1
  ret ptr %text
}

define internal void @end_error_text(ptr %text, i64 %length) nounwind {
  %length.at = getelementptr i64, ptr %text, i64 -1
  store i64 %length, ptr %length.at
  %end = getelementptr i8, ptr %text, i64 %length
  store i8 0, ptr %end
  ret void
}

define internal i64 @option(ptr %options, i64 %number, i64 %default) nounwind {
  %value.at = getelementptr i64, ptr %options, i64 %number
  %value = load i64, ptr %value.at
  %is_zero = icmp eq i64 %value, 0
  %chosen = select i1 %is_zero, i64 %default, i64 %value
  ret i64 %chosen
}

; Says why there is no instance.
define internal void @explain(ptr %options, ptr %reason) cold nounwind {
  %length = call i64 @strlen(ptr %reason)
  call void @write_to_host(ptr %options, i64 2, ptr %reason, i64 %length)
  call void @write_to_host(ptr %options, i64 2, ptr @newline, i64 1)
  ret void
}

define internal void @write_to_host(ptr %options, i64 %file, ptr %bytes, i64 %count) noinline nounwind {
  %is_error = icmp eq i64 %file, 2
  %number = select i1 %is_error, i64 $error_output_option, i64 $output_option
  %callback.at = getelementptr ptr, ptr %options, i64 %number
  %callback = load ptr, ptr %callback.at
  %has_callback = icmp ne ptr %callback, null
  br i1 %has_callback, label %call_back, label %print
call_back:
  %context.at = getelementptr ptr, ptr %options, i64 $context_option
  %context = load ptr, ptr %context.at
  call void %callback(ptr %context, ptr %bytes, i64 %count)
  ret void
print:
  %stream.at = select i1 %is_error, ptr @stderr, ptr @stdout
  %stream = load ptr, ptr %stream.at
  call i64 @fwrite(ptr %bytes, i64 1, i64 %count, ptr %stream)
  call i32 @fflush(ptr %stream)
  ret void
}

; Entering the guest.

; Makes one call, whose arguments are in the frame. Returns its code.
define internal i32 @enter(ptr %memory, i64 %number, ptr %frame) $attributes {
  %is_null = icmp eq ptr %memory, null
  br i1 %is_null, label %refuse, label %look
look:
  %state.at = $at(state)
  %state = load i64, ptr %state.at
  %is_idle = icmp eq i64 %state, $idle
  br i1 %is_idle, label %begin, label %again
begin:
  %most_steps.at = $at(max_instructions)
  %most_steps = load i64, ptr %most_steps.at
  %fuel.at = $at(fuel)
  store i64 %most_steps, ptr %fuel.at
  %graces.at = $at(graces)
  store i64 0, ptr %graces.at
  %due.at = $at(stop_is_due)
  store i64 0, ptr %due.at
  %code = call i32 @run_guest(ptr %memory, i64 %number, ptr %frame)
  store i64 $idle, ptr %state.at
  ret i32 %code
again:
  %inner_code = call i32 @enter_again(ptr %memory, i64 %number, ptr %frame)
  ret i32 %inner_code
refuse:
  ret i32 $misuse
}

; A call from a callback. It goes on below the guest's frames, and has what is left of their steps.
define internal i32 @enter_again(ptr %memory, i64 %number, ptr %frame) noinline $attributes {
  %state.at = $at(state)
  %state = load i64, ptr %state.at
  %may_call = icmp eq i64 %state, $in_callback
  br i1 %may_call, label %nest, label %refuse
nest:
  %frame.at = $at(frame)
  %outer_frame = load ptr, ptr %frame.at
  %host_stack.at = $at(host_stack)
  %outer_stack = load ptr, ptr %host_stack.at
  %nesting.at = $at(nesting)
  %nesting = load i64, ptr %nesting.at
  %deeper = add i64 %nesting, 1
  store i64 %deeper, ptr %nesting.at
  %fits = call i1 @may_nest(ptr %memory, i64 %deeper, ptr %frame)
  %chosen = select i1 %fits, i64 %number, i64 -1
  %code = call i32 @run_guest(ptr %memory, i64 %chosen, ptr %frame)
  %inner_code.at = $at(inner_code)
  store i32 %code, ptr %inner_code.at
  store i64 %nesting, ptr %nesting.at
  store ptr %outer_stack, ptr %host_stack.at
  store ptr %outer_frame, ptr %frame.at
  store i64 $in_callback, ptr %state.at
  ret i32 %code
refuse:
  %error.at = $at(error)
  store ptr @in_a_call, ptr %error.at
  ret i32 $misuse
}

; Callbacks nest on the host's stack, so they must leave its last quarter alone. Finding that can take a system call, so
; it is done only when they begin to nest deeply. On a stack that is not the thread's, only the count limits them.
define internal i1 @may_nest(ptr %memory, i64 %nesting, ptr %here) nounwind {
  %settings = alloca [32 x i64], align 16
  %size.out = alloca i64
  %low.at = $at(host_stack_low)
  %reserve.at = $at(host_stack_reserve)
  %is_shallow = icmp ult i64 %nesting, $measured_nesting
  br i1 %is_shallow, label %allow, label %deep
allow:
  store i64 0, ptr %reserve.at
  ret i1 true
deep:
  %known = load i64, ptr %reserve.at
  %is_known = icmp ne i64 %known, 0
  br i1 %is_known, label %test, label %ask
ask:
  %thread = call i64 @pthread_self()
  %error = call i32 @pthread_getattr_np(i64 %thread, ptr %settings)
  %has_answer = icmp eq i32 %error, 0
  br i1 %has_answer, label %note, label %test
note:
  call i32 @pthread_attr_getstack(ptr %settings, ptr %low.at, ptr %size.out)
  call i32 @pthread_attr_destroy(ptr %settings)
  %size = load i64, ptr %size.out
  %quarter = lshr i64 %size, 2
  store i64 %quarter, ptr %reserve.at
  br label %test
test:
  %low = load i64, ptr %low.at
  %reserve = load i64, ptr %reserve.at
  %position = ptrtoint ptr %here to i64
  %room = sub i64 %position, %low
  %has_room = icmp uge i64 %room, %reserve
  %is_few = icmp ule i64 %nesting, $most_nesting
  %fits = and i1 %has_room, %is_few
  ret i1 %fits
}

define internal i32 @run_guest(ptr %memory, i64 %number, ptr %frame) alwaysinline nounwind {
  %state.at = $at(state)
  store i64 $running, ptr %state.at
  %frame.at = $at(frame)
  store ptr %frame, ptr %frame.at
  %number.at = $at(export_number)
  store i64 %number, ptr %number.at
  %frames.at = $at(stack_pointer)
  %frames = load i64, ptr %frames.at
  %guest_stack.at = $at(guest_stack)
  %guest_stack = load ptr, ptr %guest_stack.at
  %host_stack.at = $at(host_stack)
  %code = call i32 @cinbox_run_on(ptr %memory, ptr @run, ptr %guest_stack, ptr %host_stack.at)
  %has_failed = icmp ne i32 %code, 0
  br i1 %has_failed, label %failed, label %succeeded
succeeded:
  %error.at = $at(error)
  store ptr @empty_text, ptr %error.at
  ret i32 0
failed:
  store i64 %frames, ptr %frames.at
  call void @after_failure(ptr %memory, i32 %code)
  ret i32 %code
}

define internal i32 @run(ptr %memory) $attributes {
  call fastcc void @entry(ptr %memory)
  ret i32 0
}

; After a stack overflow, the outermost call gives the pages of the native stack back.
define internal void @after_failure(ptr %memory, i32 %code) cold noinline nounwind {
  %pages.at = $at(pages)
  %pages = load ptr, ptr %pages.at
  %text = call ptr @error_text(ptr %memory)
  %error.at = $at(error)
  store ptr %text, ptr %error.at
  %nesting.at = $at(nesting)
  %nesting = load i64, ptr %nesting.at
  %is_outermost = icmp eq i64 %nesting, 0
  %was_deep = icmp eq i32 %code, $stack_overflow
  %gives_back = and i1 %is_outermost, %was_deep
  br i1 %gives_back, label %renew, label %done
renew:
  %lowest = getelementptr i8, ptr %pages, i64 $error_bytes
  %highest = getelementptr i8, ptr %memory, i64 $stack_kept
  %from = ptrtoint ptr %lowest to i64
  %to = ptrtoint ptr %highest to i64
  %bytes = sub i64 %to, %from
  call i32 @madvise(ptr %lowest, i64 %bytes, i32 $dont_need)
  br label %done
done:
  ret void
}

; What the guest calls: slots. passes/guards.py has checked each range of the guest's, if it might be forged.

define internal ptr @incoming(ptr %memory, i64 %slot) alwaysinline nounwind {
  %frame.at = $at(frame)
  %frame = load ptr, ptr %frame.at
  %slot.at = getelementptr i64, ptr %frame, i64 %slot
  ret ptr %slot.at
}

define internal ptr @outgoing(ptr %memory, i64 %slot) alwaysinline nounwind {
  %first = getelementptr i8, ptr %memory, i64 $outgoing
  %slot.at = getelementptr i64, ptr %first, i64 %slot
  ret ptr %slot.at
}

define internal i64 @cinbox_take(ptr %memory, i64 %slot) nounwind {
  %slot.at = call ptr @incoming(ptr %memory, i64 %slot)
  %word = load i64, ptr %slot.at
  ret i64 %word
}

; Copies what the slot points to, which may be an earlier result.
define internal void @cinbox_take_bytes(ptr %memory, i64 %slot, ptr %to, i64 %count) nounwind {
  %slot.at = call ptr @incoming(ptr %memory, i64 %slot)
  %from = load ptr, ptr %slot.at
  call void @llvm.memmove(ptr %to, ptr %from, i64 %count, i1 false)
  ret void
}

; Stores the words that differ from the host's, so an array that the call left alone may be read-only.
define internal void @cinbox_put_back(ptr %memory, i64 %slot, ptr %words, i64 %bytes) nounwind {
start:
  %slot.at = call ptr @incoming(ptr %memory, i64 %slot)
  %array = load ptr, ptr %slot.at
  br label %test
test:
  %offset = phi i64 [0, %start], [%next_offset, %next]
  %goes_on = icmp ult i64 %offset, %bytes
  br i1 %goes_on, label %compare, label %done
compare:
  %now.at = getelementptr i8, ptr %words, i64 %offset
  %now = load i64, ptr %now.at
  %old.at = getelementptr i8, ptr %array, i64 %offset
  %old = load i64, ptr %old.at
  %differs = icmp ne i64 %now, %old
  br i1 %differs, label %change, label %next
change:
  store i64 %now, ptr %old.at
  br label %next
next:
  %next_offset = add i64 %offset, 8
  br label %test
done:
  ret void
}

define internal void @cinbox_give(ptr %memory, i64 %slot, i64 %word) nounwind {
  %slot.at = call ptr @outgoing(ptr %memory, i64 %slot)
  store i64 %word, ptr %slot.at
  ret void
}

; The count is only for the guard.
define internal void @cinbox_give_bytes(ptr %memory, i64 %slot, ptr %bytes, i64 %count) nounwind {
  %slot.at = call ptr @outgoing(ptr %memory, i64 %slot)
  store ptr %bytes, ptr %slot.at
  ret void
}

; The length of a string that may be NULL.
define internal i64 @strlen_or_zero(ptr %text) nounwind {
  %is_null = icmp eq ptr %text, null
  %chosen = select i1 %is_null, ptr @empty_text, ptr %text
  %length = call i64 @strlen(ptr %chosen)
  ret i64 %length
}

; What the guest calls: callbacks.

define internal i32 @run_on_host(ptr %memory, ptr %function, ptr %argument) alwaysinline nounwind {
  %guest_stack.at = $at(guest_stack)
  %outer_stack = load ptr, ptr %guest_stack.at
  %host_stack.at = $at(host_stack)
  %host_stack = load ptr, ptr %host_stack.at
  %status = call i32 @cinbox_run_on(ptr %argument, ptr %function, ptr %host_stack, ptr %guest_stack.at)
  store ptr %outer_stack, ptr %guest_stack.at
  ret i32 %status
}

; Returns the callback's status. If that is the code of its own last call, the guest fails with that call's error.
define internal i64 @cinbox_callback(ptr %memory, i64 %number) $attributes {
  %callbacks = $at(callbacks)
  %callback.at = getelementptr ptr, ptr %callbacks, i64 %number
  %callback = load ptr, ptr %callback.at
  %is_null = icmp eq ptr %callback, null
  br i1 %is_null, label %refuse, label %call
call:
  %result.at = call ptr @incoming(ptr %memory, i64 $result_slot)
  store [2 x i64] zeroinitializer, ptr %result.at
  %inner_code.at = $at(inner_code)
  store i32 0, ptr %inner_code.at
  %state.at = $at(state)
  store i64 $in_callback, ptr %state.at
  %adapter.at = getelementptr ptr, ptr @adapters, i64 %number
  %adapter = load ptr, ptr %adapter.at
  %status = call i32 @run_on_host(ptr %memory, ptr %adapter, ptr %memory)
  store i64 $running, ptr %state.at
  %inner_code = load i32, ptr %inner_code.at
  %has_failed = icmp ne i32 %status, 0
  %is_same = icmp eq i32 %status, %inner_code
  %passes_on = and i1 %has_failed, %is_same
  br i1 %passes_on, label %unwind, label %done
unwind:
  %host_stack.at = $at(host_stack)
  %host_stack = load ptr, ptr %host_stack.at
  call void @cinbox_unwind(i32 %status, ptr %host_stack)
  unreachable
done:
  %wide_status = sext i32 %status to i64
  ret i64 %wide_status
refuse:
  ret i64 $no_callback
}

%Output = type {ptr, i64, ptr, i64}  ; The arguments of write_to_host.

; Writes to the host's stream, or adds to the text of the error if that is being captured.
define internal void @cinbox_write(ptr %memory, i64 %file, ptr %bytes, i64 %count) $attributes {
  %output = alloca %Output
  %is_empty = icmp eq i64 %count, 0
  br i1 %is_empty, label %done, label %look
look:
  %captured.at = $at(is_captured)
  %is_captured = load i1, ptr %captured.at
  br i1 %is_captured, label %capture, label %write
capture:
  %text = call ptr @error_text(ptr %memory)
  %length.at = getelementptr i64, ptr %text, i64 -1
  %length = load i64, ptr %length.at
  %end = getelementptr i8, ptr %text, i64 %length
  %room = sub i64 $longest_error, %length
  %taken = call i64 @llvm.umin(i64 %count, i64 %room)
  call void @llvm.memcpy(ptr %end, ptr %bytes, i64 %taken, i1 false)
  %new_length = add i64 %length, %taken
  call void @end_error_text(ptr %text, i64 %new_length)
  br label %done
write:
  %options = $at(mem_size)
  %with_options = insertvalue %Output poison, ptr %options, 0
  %with_file = insertvalue %Output %with_options, i64 %file, 1
  %with_bytes = insertvalue %Output %with_file, ptr %bytes, 2
  %whole = insertvalue %Output %with_bytes, i64 %count, 3
  store %Output %whole, ptr %output
  call i32 @run_on_host(ptr %memory, ptr @adapt_output, ptr %output)
  br label %done
done:
  ret void
}

define internal i32 @adapt_output(ptr %output) $attributes {
  %whole = load %Output, ptr %output
  %options = extractvalue %Output %whole, 0
  %file = extractvalue %Output %whole, 1
  %bytes = extractvalue %Output %whole, 2
  %count = extractvalue %Output %whole, 3
  call void @write_to_host(ptr %options, i64 %file, ptr %bytes, i64 %count)
  ret i32 0
}

; What the guest calls: steps. They are kept where no store of the guest's reaches them.

define internal void @cinbox_spend(ptr %memory, i64 %steps) nounwind {
  %fuel.at = $at(fuel)
  %fuel = load i64, ptr %fuel.at
  %left = sub i64 %fuel, %steps
  %bounded = call i64 @llvm.smax(i64 %left, i64 -1)
  store i64 %bounded, ptr %fuel.at
  ret void
}

; Sets the steps aside until cinbox_resume, and gives endless ones.
define internal void @cinbox_pause(ptr %memory) nounwind {
  %fuel.at = $at(fuel)
  %fuel = load i64, ptr %fuel.at
  %aside.at = $at(fuel_aside)
  store i64 %fuel, ptr %aside.at
  store i64 $endless, ptr %fuel.at
  %paused.at = $at(is_paused)
  store i1 true, ptr %paused.at
  ret void
}

; While they are set aside, gives this many more than those in the place of endless ones.
define internal void @cinbox_ration(ptr %memory, i64 %steps) nounwind {
  %paused.at = $at(is_paused)
  %is_paused = load i1, ptr %paused.at
  br i1 %is_paused, label %ration, label %done
ration:
  %aside.at = $at(fuel_aside)
  %aside = load i64, ptr %aside.at
  %fuel = add i64 %aside, %steps
  %fuel.at = $at(fuel)
  store i64 %fuel, ptr %fuel.at
  br label %done
done:
  ret void
}

; Returns whether they were set aside. It gives back no more than are left of a ration.
define internal i1 @cinbox_resume(ptr %memory) nounwind {
  %paused.at = $at(is_paused)
  %is_paused = load i1, ptr %paused.at
  br i1 %is_paused, label %resume, label %done
resume:
  store i1 false, ptr %paused.at
  %aside.at = $at(fuel_aside)
  %aside = load i64, ptr %aside.at
  %fuel.at = $at(fuel)
  %left = load i64, ptr %fuel.at
  %fuel = call i64 @llvm.smin(i64 %aside, i64 %left)
  store i64 %fuel, ptr %fuel.at
  br label %done
done:
  ret i1 %is_paused
}

define internal i1 @cinbox_is_spent(ptr %memory) nounwind {
  %fuel.at = $at(fuel)
  %fuel = load i64, ptr %fuel.at
  %is_negative = icmp slt i64 %fuel, 0
  %graces.at = $at(graces)
  %graces = load i64, ptr %graces.at
  %had_grace = icmp ne i64 %graces, 0
  %is_spent = or i1 %is_negative, %had_grace
  ret i1 %is_spent
}

; More steps for a collection that is under way, or 0 once it has had more than a heap of this size can need.
define internal i64 @cinbox_grace(ptr %memory) nounwind {
  %graces.at = $at(graces)
  %graces = load i64, ptr %graces.at
  %more = add i64 %graces, 1
  store i64 %more, ptr %graces.at
  %mem_size.at = $at(mem_size)
  %mem_size = load i64, ptr %mem_size.at
  %by_size = udiv i64 %mem_size, $bytes_per_grace
  %most = add i64 %by_size, $least_graces
  %is_granted = icmp ult i64 %graces, %most
  %steps = select i1 %is_granted, i64 $grace_steps, i64 0
  ret i64 %steps
}

define internal i64 @cinbox_most_steps(ptr %memory) nounwind {
  %most_steps.at = $at(max_instructions)
  %most_steps = load i64, ptr %most_steps.at
  ret i64 %most_steps
}

; What the guest calls: failures.

; Notes the code, and gives the report steps of its own. If the report fails too, the call ends with the text so far.
define internal void @cinbox_begin_report(ptr %memory, i64 %code) nounwind {
  %code.at = $at(code)
  %first_code = load i64, ptr %code.at
  %is_first = icmp eq i64 %first_code, 0
  br i1 %is_first, label %begin, label %give_up
begin:
  %not_zero = call i64 @llvm.umax(i64 %code, i64 1)  ; A wild store must not make a failure look like success.
  %known_code = call i64 @llvm.umin(i64 %not_zero, i64 $misuse)
  store i64 %known_code, ptr %code.at
  %text = call ptr @error_text(ptr %memory)
  call void @end_error_text(ptr %text, i64 0)
  call void @fill_for_report(ptr %memory)
  call i1 @cinbox_resume(ptr %memory)
  %fuel.at = $at(fuel)
  %is_spent = icmp eq i64 %code, $instruction_limit
  br i1 %is_spent, label %spend, label %lend
spend:
  store i64 -1, ptr %fuel.at
  br label %lend
lend:
  call void @cinbox_pause(ptr %memory)
  store i64 $report_steps, ptr %fuel.at
  ret void
give_up:
  %used.at = $at(output_used)
  store i64 0, ptr %used.at
  call void @cinbox_escape(ptr %memory)
  unreachable
}

; What is written from now on is the text of the error.
define internal void @cinbox_capture(ptr %memory) nounwind {
  %captured.at = $at(is_captured)
  store i1 true, ptr %captured.at
  ret void
}

; Returns from the host's innermost call, with the code of the report.
define internal void @cinbox_escape(ptr %memory) noreturn nounwind {
  %fuel.at = $at(fuel)
  store i64 $endless, ptr %fuel.at  ; The report's steps are not a ration.
  call i1 @cinbox_resume(ptr %memory)
  %captured.at = $at(is_captured)
  store i1 false, ptr %captured.at
  %code.at = $at(code)
  %code = load i64, ptr %code.at
  store i64 0, ptr %code.at
  %narrow_code = trunc i64 %code to i32
  %host_stack.at = $at(host_stack)
  %host_stack = load ptr, ptr %host_stack.at
  call void @cinbox_unwind(i32 %narrow_code, ptr %host_stack)
  unreachable
}
