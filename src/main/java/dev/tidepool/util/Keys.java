package dev.tidepool.util;

import java.util.List;

/** The keys of JSON forms that are read in more than one package. */
public final class Keys {
  public static final List<String> TASK =
      List.of(
          "type",
          "id",
          "key",
          "tenant",
          "priority",
          "delayMs",
          "timeoutMs",
          "deadlineMs",
          "maxAttempts",
          "backoffMs",
          "maxBackoffMs",
          "headers");

  public static final List<String> STORE =
      List.of("url", "password", "leaseMs", "retentionMs", "deadRetentionMs", "unfitMs");

  private Keys() {}
}
