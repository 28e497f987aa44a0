package dev.tidepool.app;

import dev.tidepool.api.TypedTask;
import org.jspecify.annotations.Nullable;

/** Task types that change between the releases of an application, which {@code RELEASE} numbers. */
public final class ReleasedTypes {
  private static final boolean SECOND = "2".equals(System.getenv("RELEASE"));

  private ReleasedTypes() {}

  public record FirstMail(String to) {}

  public record SecondMail(String to, @Nullable String language) {}

  /** The second release adds a field. */
  public static final class Mail extends ProbeType {
    @Override
    public String name() {
      return "mail";
    }

    @Override
    public TypedTask<?, ?> typed() {
      return SECOND
          ? new TypedTask<>("mail", SecondMail.class, Long.class)
          : new TypedTask<>("mail", FirstMail.class, Long.class);
    }
  }

  /** The second release renames it. */
  public static final class Report extends ProbeType {
    @Override
    public String name() {
      return SECOND ? "digest" : "report";
    }
  }
}
