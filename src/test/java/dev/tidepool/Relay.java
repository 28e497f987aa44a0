package dev.tidepool;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;

/** Stands in for a load balancer on loopback, whose connections can go silent. */
public final class Relay implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final Set<Pair> pairs = ConcurrentHashMap.newKeySet();
  private final int target;
  private volatile boolean deaf;

  private final class Pair {
    final Socket client;
    final Socket upstream;
    final CountDownLatch left = new CountDownLatch(1);
    volatile boolean silent = deaf;

    Pair(Socket client) throws IOException {
      this.client = client;
      upstream = new Socket(InetAddress.getLoopbackAddress(), target);
      client.setTcpNoDelay(true);
      upstream.setTcpNoDelay(true);
    }

    void pump(Socket from, Socket to, Runnable atEnd) {
      byte[] chunk = new byte[16_384];
      try {
        for (int read; (read = from.getInputStream().read(chunk)) > 0; ) {
          if (!silent) {
            to.getOutputStream().write(chunk, 0, read);
          }
        }
      } catch (IOException gone) {
        // The same as the end of the stream.
      }
      atEnd.run();
    }

    void clientLeft() {
      left.countDown();
      pairs.remove(this);
      quietlyClose(client);
      quietlyClose(upstream);
    }

    void serverLeft() {
      if (!silent) {
        quietlyClose(client);
      }
    }
  }

  public Relay(int target) throws IOException {
    this.target = target;
    start(this::accept);
  }

  private void accept() {
    while (!server.isClosed()) {
      Socket client = null;
      try {
        client = server.accept();
        Pair pair = new Pair(client);
        pairs.add(pair);
        start(() -> pair.pump(pair.client, pair.upstream, pair::clientLeft));
        start(() -> pair.pump(pair.upstream, pair.client, pair::serverLeft));
      } catch (IOException serverIsDown) {
        quietlyClose(client);
      }
    }
  }

  public int port() {
    return server.getLocalPort();
  }

  /** The open connections pass nothing on any more, not even their end. */
  public void silence() {
    for (Pair pair : pairs) {
      pair.silent = true;
      quietlyClose(pair.upstream);
    }
  }

  /** New connections are silent too. */
  public void goDeaf() {
    deaf = true;
    silence();
  }

  /** Waits until clients have closed all silent connections. */
  public void awaitAbandoned() throws InterruptedException {
    for (Pair pair : pairs) {
      if (pair.silent) {
        pair.left.await();
      }
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
    pairs.forEach(pair -> quietlyClose(pair.client));
  }

  private static void start(Runnable work) {
    Thread thread = new Thread(work, "relay");
    thread.setDaemon(true);
    thread.start();
  }

  private static void quietlyClose(Socket socket) {
    try {
      if (socket != null) {
        socket.close();
      }
    } catch (IOException alreadyBroken) {
      // It is closed all the same.
    }
  }
}
