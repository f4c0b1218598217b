// Embeds a library from `cinbox --build-lib`, and runs its main: java Host.java FOLDER NAME
// Its channels receive from standard input and send to standard output. What it prints goes to standard error.
// It needs Java 22 or later, for the foreign function API.

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;

public class Host {
    // As NAME.h has them. A program with externs has a pointer for each at the end of its options.
    static final int OK = 0, HOST_ERROR = 7, CHANNEL_CLOSED = 8;
    static final MemoryLayout OPTIONS = MemoryLayout.structLayout(
            JAVA_LONG.withName("mem_size"), JAVA_LONG.withName("max_instructions"), JAVA_LONG.withName("seed"),
            ADDRESS.withName("output"), ADDRESS.withName("error_output"), ADDRESS.withName("context"),
            JAVA_LONG.withName("stack_size"),
            ADDRESS.withName("send"), ADDRESS.withName("receive"), ADDRESS.withName("close"));

    static final Linker LINKER = Linker.nativeLinker();
    static MemorySegment received; // The library copies it after `receive` has returned, so it must stay reachable.

    // The callbacks. An exception that left one would end the JVM, so each returns a status instead.

    static void output(MemorySegment context, MemorySegment bytes, long size) {
        System.err.writeBytes(bytes.reinterpret(size).toArray(JAVA_BYTE));
    }

    static int send(MemorySegment context, MemorySegment channel, MemorySegment value, long size) {
        try {
            Wire.write(value.reinterpret(size).asByteBuffer(), System.out);
            return System.out.checkError() ? CHANNEL_CLOSED : OK;
        } catch (IOException | RuntimeException error) {
            System.err.println(error);
            return HOST_ERROR;
        }
    }

    static int receive(MemorySegment context, MemorySegment channel, MemorySegment result, MemorySegment size) {
        try {
            byte[] message = Wire.read(System.in);
            if (message == null) return CHANNEL_CLOSED;
            received = Arena.ofAuto().allocateFrom(JAVA_BYTE, message);
            result.reinterpret(ADDRESS.byteSize()).set(ADDRESS, 0, received);
            size.reinterpret(JAVA_LONG.byteSize()).set(JAVA_LONG, 0, message.length);
            return OK;
        } catch (IOException | RuntimeException error) {
            System.err.println(error);
            return HOST_ERROR;
        }
    }

    static int close(MemorySegment context, MemorySegment channel) {
        System.out.close();
        return OK;
    }

    static long offsetOf(String option) {
        return OPTIONS.byteOffset(MemoryLayout.PathElement.groupElement(option));
    }

    /** Makes the method of this name the option of the same name. */
    static void setCallback(MemorySegment options, String name, FunctionDescriptor type) throws Exception {
        MethodHandle method = MethodHandles.lookup().findStatic(Host.class, name, type.toMethodType());
        options.set(ADDRESS, offsetOf(name), LINKER.upcallStub(method, type, Arena.global()));
    }

    record Library(SymbolLookup symbols, String name) {
        Object call(String function, FunctionDescriptor type, Object... arguments) throws Throwable {
            MemorySegment address = symbols.find(name + "_" + function).orElseThrow();
            return LINKER.downcallHandle(address, type).invokeWithArguments(arguments);
        }
    }

    public static void main(String[] words) throws Throwable {
        Path file = Path.of(words[0], "lib" + words[1] + ".so");
        Library library = new Library(SymbolLookup.libraryLookup(file, Arena.global()), words[1]);

        MemorySegment options = Arena.global().allocate(OPTIONS);
        options.set(JAVA_LONG, offsetOf("mem_size"), 64 << 20);
        setCallback(options, "output", FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, JAVA_LONG));
        setCallback(options, "send", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG));
        setCallback(options, "receive", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, ADDRESS));
        setCallback(options, "close", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS));

        var vm = (MemorySegment) library.call("open", FunctionDescriptor.of(ADDRESS, ADDRESS), options);
        if (vm.equals(MemorySegment.NULL)) System.exit(1);
        int code = (int) library.call("call_main", FunctionDescriptor.of(JAVA_INT, ADDRESS), vm);
        if (code != OK) {
            var text = (MemorySegment) library.call("error", FunctionDescriptor.of(ADDRESS, ADDRESS), vm);
            System.err.println(text.reinterpret(Integer.MAX_VALUE).getString(0));
        }
        library.call("close", FunctionDescriptor.ofVoid(ADDRESS), vm);
        System.exit(code);
    }
}
