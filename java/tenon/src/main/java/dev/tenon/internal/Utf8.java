package dev.tenon.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;

/** Text as the engine has it. JNI's own conversions would mangle NUL and emoji. */
public final class Utf8 {
  private static final int LONGEST_QUOTE = 200;

  private Utf8() {}

  /** Refuses an unpaired surrogate, which {@link String#getBytes} would turn into a '?'. */
  public static byte[] encode(String text) {
    for (int i = 0; i < text.length(); ) {
      int codePoint = text.codePointAt(i);
      if (codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE) {
        throw new IllegalArgumentException(
            quote(text) + " has an unpaired surrogate at index " + i + ", which is not text");
      }
      i += Character.charCount(codePoint);
    }
    return text.getBytes(UTF_8);
  }

  public static String decode(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  /** The bytes that name a file. Its URI keeps them exactly, whatever the locale. */
  public static byte[] encodePath(Path path) {
    if (!path.getFileSystem().equals(FileSystems.getDefault())) {
      throw new IllegalArgumentException(path.toUri() + " is not on the default file system");
    }
    String escaped = path.toUri().getRawPath();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (int i = 0; i < escaped.length(); ) {
      boolean isEscape = escaped.charAt(i) == '%';
      bytes.write(isEscape ? HexFormat.fromHexDigits(escaped, i + 1, i + 3) : escaped.charAt(i));
      i += isEscape ? 3 : 1;
    }
    return bytes.toByteArray();
  }

  /** A name in quotes, escaped and cut short so that it stays text in a log or a terminal. */
  public static String quote(String name) {
    StringBuilder out = new StringBuilder("\"");
    int[] codePoints = name.codePoints().limit(LONGEST_QUOTE + 1).toArray();
    for (int i = 0; i < Math.min(codePoints.length, LONGEST_QUOTE); i++) {
      int c = codePoints[i];
      if (c == '"' || c == '\\') {
        out.append('\\').append((char) c);
      } else if (Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE) {
        out.append(String.format(Locale.ROOT, "\\u%04x", c));
      } else {
        out.appendCodePoint(c);
      }
    }
    return out.append(codePoints.length > LONGEST_QUOTE ? "...\"" : "\"").toString();
  }
}
