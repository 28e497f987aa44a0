package dev.tidepool.store.db;

import java.util.HexFormat;

/** A Java string may hold what no database can: the character 0, and half of a surrogate pair. */
public final class Text {
  private Text() {}

  public static boolean isStorable(String text) {
    return firstUnfit(text, 0, true) == text.length();
  }

  static String escape(String text, boolean unicode) {
    int unfit = firstUnfit(text, 0, unicode);
    if (unfit == text.length()) {
      return text;
    }
    StringBuilder escaped = new StringBuilder();
    int from = 0;
    for (; unfit < text.length(); unfit = firstUnfit(text, from, unicode)) {
      escaped
          .append(text, from, unfit)
          .append("\\u")
          .append(HexFormat.of().toHexDigits(text.charAt(unfit)));
      from = unfit + 1;
    }
    return escaped.append(text, from, text.length()).toString();
  }

  private static int firstUnfit(String text, int from, boolean unicode) {
    int i = from;
    while (i < text.length()) {
      int point = text.codePointAt(i);
      if (point == 0
          || (point > 127 && (!unicode || Character.getType(point) == Character.SURROGATE))) {
        break;
      }
      i += Character.charCount(point);
    }
    return i;
  }
}
