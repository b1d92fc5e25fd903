package dev.tenon.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Structured data that crosses JNI as one byte array. The format is in src/jni/packet.h. */
public final class Packet {
  private static final int LONGEST = Integer.MAX_VALUE - 8;

  private ByteBuffer bytes;

  /** An empty packet, to write. */
  public Packet() {
    this(new byte[96]);
  }

  /** A packet to read. */
  public Packet(byte[] content) {
    bytes = ByteBuffer.wrap(content).order(ByteOrder.nativeOrder());
  }

  public long getLong() {
    return bytes.getLong();
  }

  public float getFloat() {
    return bytes.getFloat();
  }

  public int getCount() {
    return Math.toIntExact(getLong());
  }

  public String getString() {
    int length = bytes.getInt();
    int start = bytes.position();
    bytes.position(start + length);
    return new String(bytes.array(), start, length, UTF_8);
  }

  public void putLong(long value) {
    withRoomFor(Long.BYTES).putLong(value);
  }

  public void putFloat(float value) {
    withRoomFor(Float.BYTES).putFloat(value);
  }

  public void putDouble(double value) {
    withRoomFor(Double.BYTES).putDouble(value);
  }

  public void putString(String value) {
    byte[] utf8 = Utf8.encode(value);
    withRoomFor((long) Integer.BYTES + utf8.length).putInt(utf8.length).put(utf8);
  }

  /** What has been written. */
  public byte[] toByteArray() {
    return Arrays.copyOf(bytes.array(), bytes.position());
  }

  private ByteBuffer withRoomFor(long more) {
    long needed = bytes.position() + more;
    if (needed > LONGEST) {
      throw new IllegalArgumentException("one call can pass at most 2 GiB of text");
    }
    if (needed > bytes.capacity()) {
      ByteBuffer larger = ByteBuffer.allocate((int) Math.min(2 * needed, LONGEST));
      bytes = larger.order(ByteOrder.nativeOrder()).put(bytes.flip());
    }
    return bytes;
  }
}
