// Converts between the frames of a channel's stream (docs/embedding.md) and MessagePack, which a C library speaks.
// A real host would make its messages with a MessagePack library. This example needs nothing but a JDK.

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

class Wire {
    /** The stream's next value as a message, or null at its end. */
    static byte[] read(InputStream stream) throws IOException {
        byte[] header = stream.readNBytes(4);
        if (header.length == 0) return null;
        var message = new ByteArrayOutputStream();
        pack(littleEndian(stream.readNBytes(littleEndian(header).getInt())), new DataOutputStream(message));
        return message.toByteArray();
    }

    /** Writes a message to the stream, as one frame. */
    static void write(ByteBuffer message, OutputStream stream) throws IOException {
        var frame = new ByteArrayOutputStream();
        unpack(message, new DataOutputStream(frame));
        new DataOutputStream(stream).writeInt(Integer.reverseBytes(frame.size()));
        frame.writeTo(stream);
        stream.flush();
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    // A library takes any width, so each value gets MessagePack's widest form.
    private static void pack(ByteBuffer frame, DataOutputStream out) throws IOException {
        int tag = frame.get();
        switch (tag) {
            case 'n' -> out.write(0xC0);
            case 'f' -> out.write(0xC2);
            case 't' -> out.write(0xC3);
            case 'i', 'd' -> {
                out.write(tag == 'i' ? 0xD3 : 0xCB);
                out.writeLong(frame.getLong());
            }
            case 's', 'l', 'e', 'k', 'm' -> {
                int count = frame.getInt();
                out.write(tag == 's' ? 0xDB : tag == 'm' ? 0xDF : 0xDD);
                out.writeInt(count);
                for (int left = tag == 'm' ? 2 * count : count; left > 0; left--) {
                    if (tag == 's') out.write(frame.get());
                    else pack(frame, out);
                }
            }
            default -> throw new IOException("This host cannot receive a value with the tag " + (char) tag);
        }
    }

    private static void unpack(ByteBuffer message, DataOutputStream out) throws IOException {
        int head = message.get() & 0xFF;
        if (head < 0x80 || head >= 0xE0) word('i', (byte) head, out);
        else if (head < 0x90) items('m', head & 15, message, out);
        else if (head < 0xA0) items('l', head & 15, message, out);
        else if (head < 0xC0) items('s', head & 31, message, out);
        else switch (head) {
            case 0xC0 -> out.write('n');
            case 0xC2 -> out.write('f');
            case 0xC3 -> out.write('t');
            case 0xCB -> word('d', message.getLong(), out);
            case 0xCC, 0xCD, 0xCE, 0xCF -> word('i', number(message, 1 << (head - 0xCC), false), out);
            case 0xD0, 0xD1, 0xD2, 0xD3 -> word('i', number(message, 1 << (head - 0xD0), true), out);
            case 0xD9, 0xDA, 0xDB -> items('s', number(message, 1 << (head - 0xD9), false), message, out);
            case 0xDC, 0xDD -> items('l', number(message, 2 << (head - 0xDC), false), message, out);
            case 0xDE, 0xDF -> items('m', number(message, 2 << (head - 0xDE), false), message, out);
            default -> throw new IOException("This host cannot send an extension value");
        }
    }

    private static long number(ByteBuffer message, int bytes, boolean isSigned) {
        long number = isSigned ? message.get() : message.get() & 0xFF;
        for (int left = bytes - 1; left > 0; left--) number = (number << 8) | (message.get() & 0xFF);
        return number;
    }

    private static void word(char tag, long bits, DataOutputStream out) throws IOException {
        out.write(tag);
        out.writeLong(Long.reverseBytes(bits));
    }

    private static void items(char tag, long count, ByteBuffer message, DataOutputStream out) throws IOException {
        out.write(tag);
        out.writeInt(Integer.reverseBytes((int) count));
        for (long left = tag == 'm' ? 2 * count : count; left > 0; left--) {
            if (tag == 's') out.write(message.get());
            else unpack(message, out);
        }
    }
}
