package dev.tidepool.store.db;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetClient;
import io.vertx.pgclient.PgConnectOptions;
import io.vertx.pgclient.PgConnection;
import io.vertx.pgclient.impl.PgConnectionFactory;
import io.vertx.pgclient.impl.PgConnectionImpl;
import io.vertx.sqlclient.impl.ConnectionFactoryBase;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/**
 * Makes {@code channel_binding=require} mean what it does in libpq. Vert.x's client binds the
 * channel if the server asks for SCRAM, but it also gives the password to one that asks for it in
 * clear, and trusts one that asks for nothing. So this reads the server's requests before the
 * client does.
 */
final class ChannelBindingGuard extends ByteToMessageDecoder {
  /** The codes of a whole SCRAM exchange: begin, continue, final, and accepted. */
  private final Queue<Integer> expected = new ArrayDeque<>(List.of(10, 11, 12, 0));

  private final Promise<PgConnection> connected;

  private ChannelBindingGuard(Promise<PgConnection> connected) {
    this.connected = connected;
  }

  /** As {@link PgConnection#connect}, which has no way to reach its socket. */
  static Future<PgConnection> connect(Vertx vertx, PgConnectOptions options) {
    Promise<PgConnection> connected = Promise.promise();
    ContextInternal context = (ContextInternal) vertx.getOrCreateContext();
    PgConnectionFactory factory = new PgConnectionFactory(context.owner());
    try {
      Field field = ConnectionFactoryBase.class.getDeclaredField("client");
      field.setAccessible(true);
      Object client = field.get(factory);
      InvocationHandler guarding =
          (proxy, method, arguments) -> {
            Object result = method.invoke(client, arguments);
            return method.getName().equals("connect")
                ? ((Future<?>) result).map(socket -> guard(socket, connected))
                : result;
          };
      field.set(
          factory,
          Proxy.newProxyInstance(
              NetClient.class.getClassLoader(), new Class<?>[] {NetClient.class}, guarding));
    } catch (ReflectiveOperationException | RuntimeException unreachable) {
      return Future.failedFuture(
          new IllegalStateException(
              "channel_binding=require cannot be enforced with this vertx-pg-client", unreachable));
    }
    factory
        .connect((Context) context, options)
        .onComplete(
            opened -> {
              PgConnectionImpl connection = new PgConnectionImpl(factory, context, opened, true);
              opened.init(connection);
              connected.tryComplete(connection);
            },
            connected::tryFail);
    return connected.future();
  }

  private static Object guard(Object socket, Promise<PgConnection> connected) {
    ((NetSocketInternal) socket)
        .channelHandlerContext()
        .pipeline()
        .addBefore("handler", "guard", new ChannelBindingGuard(connected));
    return socket;
  }

  /** A message is its kind, its length and, for a request to authenticate, a code. */
  @Override
  protected void decode(ChannelHandlerContext channel, ByteBuf in, List<Object> out) {
    int at = in.readerIndex();
    if (channel.pipeline().get(SslHandler.class) == null) {
      // Before TLS, only the one byte that accepts or declines it may come.
      pass(channel, in, in.readableBytes() == 1 && "SN".indexOf(in.getByte(at)) >= 0, 1, out);
    } else if (expected.isEmpty() && !connected.future().failed()) {
      out.add(in.readRetainedSlice(in.readableBytes()));
    } else if (in.readableBytes() >= 5 && in.readableBytes() > in.getInt(at + 1)) {
      byte kind = in.getByte(at);
      boolean fits = kind == 'E' || (kind == 'R' && expected.remove() == in.getInt(at + 5));
      pass(channel, in, fits, 1 + in.getInt(at + 1), out);
    }
  }

  private void pass(
      ChannelHandlerContext channel, ByteBuf in, boolean fits, int length, List<Object> out) {
    if (fits && !connected.future().isComplete()) {
      out.add(in.readRetainedSlice(length));
    } else {
      in.skipBytes(in.readableBytes());
      connected.tryFail(
          "channel_binding is require, but the server did not authenticate with SCRAM over TLS");
      channel.close();
    }
  }
}
