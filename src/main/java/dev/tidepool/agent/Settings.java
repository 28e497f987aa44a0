package dev.tidepool.agent;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The agent's options, such as {@code limit,dashboard=8090,max.Reports.export=2}. They are read
 * before the application starts, so this class must load none of Vert.x's.
 *
 * @param dashboard its port, which may be 0 for any; null for no dashboard
 * @param min with {@code max}, bounds by the name of a call site
 */
record Settings(
    Mode mode, @Nullable Integer dashboard, Map<String, Integer> min, Map<String, Integer> max) {
  enum Mode {
    OFF,
    OBSERVE,
    LIMIT,
    GROW
  }

  private static final Pattern OPTION =
      Pattern.compile(
          "(?:(?i:dashboard)|(?i:(min|max))\\.([A-Za-z0-9][A-Za-z0-9._:-]{0,63}))\\s*=\\s*(.*)");

  /** The agent's own argument; null unless the JVM was given the agent. */
  static volatile @Nullable String ofAgent;

  /** The agent's argument comes first, then the property, and then the variable. */
  static Settings current() {
    String argument = ofAgent;
    if (argument != null && !argument.isBlank()) {
      return parse(argument, "the options of tidepool-agent.jar");
    }
    String given = System.getProperty("tidepool.adopt", System.getenv("TIDEPOOL_ADOPT"));
    String fallback = argument == null ? "off" : "observe";
    return parse(
        given == null || given.isBlank() ? fallback : given, "tidepool.adopt (or TIDEPOOL_ADOPT)");
  }

  /** Throws an {@link IllegalArgumentException} that names the source and the cause. */
  static Settings parse(String text, String source) {
    try {
      return parse(
          Arrays.stream(text.split(","))
              .map(String::strip)
              .filter(part -> !part.isEmpty())
              .toArray(String[]::new));
    } catch (IllegalArgumentException bad) {
      throw new IllegalArgumentException(source + ": " + bad.getMessage(), bad);
    }
  }

  private static Settings parse(String[] parts) {
    Mode mode = null;
    Integer dashboard = null;
    Map<String, Integer> min = new HashMap<>();
    Map<String, Integer> max = new HashMap<>();
    for (String part : parts) {
      Matcher option = OPTION.matcher(part);
      Object earlier;
      if (!option.matches()) {
        earlier = mode;
        mode = mode(part);
      } else if (option.group(1) == null) {
        earlier = dashboard;
        dashboard = number(part, option.group(3), 0, 65_535);
      } else {
        earlier =
            (option.group(1).equalsIgnoreCase("min") ? min : max)
                .put(option.group(2), number(part, option.group(3), 1, 100_000));
      }
      require(earlier == null, quote(part) + " sets what an earlier option has set");
    }
    mode = mode == null ? Mode.OBSERVE : mode;
    require(
        mode != Mode.OBSERVE || min.size() + max.size() == 0,
        "observe changes nothing, so bounds need limit or grow");
    min.forEach(
        (site, least) ->
            require(least <= max.getOrDefault(site, least), "min." + site + " is above its max"));
    return new Settings(mode, dashboard, Map.copyOf(min), Map.copyOf(max));
  }

  private static Mode mode(String part) {
    return Arrays.stream(Mode.values())
        .filter(mode -> mode.name().equals(part.toUpperCase(Locale.ROOT)))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    quote(part)
                        + " is none of observe, limit, grow, off, dashboard=PORT, min.SITE=N and"
                        + " max.SITE=N"));
  }

  private static int number(String part, String digits, int least, int most) {
    int value = digits.matches("[0-9]{1,9}") ? Integer.parseInt(digits) : -1;
    require(
        value >= least && value <= most,
        quote(part) + " needs a whole number from " + least + " to " + most);
    return value;
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalArgumentException(otherwise);
    }
  }

  private static String quote(String part) {
    return '"'
        + part.substring(0, Math.min(100, part.length())).replaceAll("\\p{Cntrl}", "?")
        + '"';
  }
}
