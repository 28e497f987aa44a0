package dev.tidepool.util;

import io.netty.util.NetUtil;
import org.jspecify.annotations.Nullable;

/** What kind of place a host or URL names. */
public final class Addresses {
  private Addresses() {}

  /** Whether this is {@code localhost} or a loopback address. It asks no name server. */
  public static boolean isLoopback(@Nullable String host) {
    var address = host == null ? null : NetUtil.createInetAddressFromIpAddressString(host);
    return "localhost".equalsIgnoreCase(host) || (address != null && address.isLoopbackAddress());
  }

  public static boolean isPostgres(String storeUrl) {
    return storeUrl.startsWith("postgres") || storeUrl.startsWith("jdbc:postgres");
  }
}
