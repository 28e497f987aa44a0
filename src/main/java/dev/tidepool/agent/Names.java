package dev.tidepool.agent;

import java.util.regex.Pattern;

/** Turns the names of classes, methods and routes into those of types. */
final class Names {
  private static final int LONGEST = 64;
  private static final Pattern PACKAGE_OR_SUFFIX =
      Pattern.compile("^.*[.:](?![^$]*/)|\\$\\$Lambda.*|(?<=\\$)[0-9]+(?=[A-Z])");
  private static final Pattern UNFIT = Pattern.compile("[^A-Za-z0-9._:-]+");

  private Names() {}

  static String withoutPackage(String className) {
    return PACKAGE_OR_SUFFIX.matcher(className).replaceAll("");
  }

  /**
   * The method as it was written: {@code find} for {@code lambda$find$3} or {@code find$lambda$0}.
   */
  static String sourceMethod(String compiled) {
    return switch (compiled) {
      case "<init>" -> "new";
      case "<clinit>" -> "static";
      default -> compiled.replaceAll("^lambda\\$|(?<=.)\\$.*", "");
    };
  }

  /** The end of a long name says more than its start. */
  static String fit(String name) {
    String plain = UNFIT.matcher(name).replaceAll(".");
    plain = plain.substring(Math.max(0, plain.length() - LONGEST)).replaceAll("^[._:-]+|\\.$", "");
    return plain.isEmpty() ? "other" : plain;
  }
}
