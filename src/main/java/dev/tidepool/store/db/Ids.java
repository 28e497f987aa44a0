package dev.tidepool.store.db;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A task without an id is known by its row's number, which spares it an index entry. */
public final class Ids {
  private static final String MADE_UP = "stored-";
  private static final Pattern MADE_UP_ID = Pattern.compile(MADE_UP + "[0-9]{1,18}");

  private Ids() {}

  public static String of(Row row) {
    String given = row.textOrNull("id");
    return given != null ? given : MADE_UP + row.number("seq");
  }

  public static boolean isMadeUp(String id) {
    return MADE_UP_ID.matcher(id).matches();
  }

  /** Null unless the id is made up. */
  public static @Nullable Long seq(String id) {
    return isMadeUp(id) ? Long.valueOf(id.substring(MADE_UP.length())) : null;
  }
}
