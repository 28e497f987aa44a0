package dev.tidepool.app;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import dev.tidepool.util.Check;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.VertxBuilder;
import io.vertx.core.VertxOptions;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import io.vertx.spi.cluster.hazelcast.ConfigUtil;
import io.vertx.spi.cluster.hazelcast.HazelcastClusterManager;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Joins a Vert.x cluster from a list of members. It neither broadcasts nor calls home. */
record Cluster(String host, int port, int busPort, List<String> members) {
  static final List<String> KEYS = List.of("host", "port", "busPort", "members");

  /** Held, or its level would be forgotten. */
  private static final Logger HAZELCAST_LOG = Logger.getLogger("com.hazelcast");

  static Cluster parse(JsonObject json) {
    if (!(json.getValue("members") instanceof JsonArray members) || members.isEmpty()) {
      throw Check.invalid("cluster.members", "a list of host:port", json.getValue("members"));
    }
    return new Cluster(
        Check.text("cluster.host", json.getValue("host", "127.0.0.1")),
        Check.count("cluster.port", json.getValue("port", 5701), 1, 65_535),
        Check.count("cluster.busPort", json.getValue("busPort", 0), 0, 65_535),
        members.stream().map(member -> Check.text("cluster.members", member)).toList());
  }

  Future<Vertx> join(VertxBuilder builder, VertxOptions options) {
    HAZELCAST_LOG.setLevel(Level.SEVERE);
    Config config =
        ConfigUtil.loadConfig()
            .setClusterName("tidepool")
            .setProperty("hazelcast.phone.home.enabled", "false")
            .setProperty("hazelcast.socket.bind.any", "false")
            .setProperty("hazelcast.wait.seconds.before.join", "0")
            .setProperty("hazelcast.shutdownhook.enabled", "false")
            .setProperty("hazelcast.local.localAddress", host);
    JoinConfig join = config.getNetworkConfig().setPort(port).setPortAutoIncrement(false).getJoin();
    join.getMulticastConfig().setEnabled(false);
    join.getAutoDetectionConfig().setEnabled(false);
    join.getTcpIpConfig().setEnabled(true).setMembers(members);
    options.getEventBusOptions().setHost(host).setPort(busPort);
    return builder.withClusterManager(new HazelcastClusterManager(config)).buildClustered();
  }
}
