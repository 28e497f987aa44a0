package com.example.orders;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** A provider on loopback that takes 400 ms for a charge, and refuses more than ten at once. */
final class FakePaymentProvider {
  private final Semaphore places = new Semaphore(10);

  private FakePaymentProvider() {}

  /** Returns its URL. */
  static String start() throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 200);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", new FakePaymentProvider()::charge);
    server.start();
    return "http://localhost:" + server.getAddress().getPort() + "/charges";
  }

  private void charge(HttpExchange exchange) throws IOException {
    try (exchange) {
      if (!places.tryAcquire()) {
        exchange.getResponseHeaders().add("Retry-After", "1");
        exchange.sendResponseHeaders(429, -1);
        return;
      }
      String key = exchange.getRequestHeaders().getFirst("Idempotency-Key");
      System.out.println("charging " + key);
      LockSupport.parkNanos(400_000_000);
      places.release();
      byte[] reference = ("paid-" + key).getBytes(UTF_8);
      exchange.sendResponseHeaders(200, reference.length);
      exchange.getResponseBody().write(reference);
    }
  }
}
