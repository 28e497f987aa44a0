package com.example.orders;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/** A blocking client, as payment providers ship them. */
final class PaymentSdk {
  static final class RateLimited extends IOException {
    final Duration retryAfter;

    RateLimited(Duration retryAfter) {
      super("too many requests");
      this.retryAfter = retryAfter;
    }
  }

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final URI url;

  PaymentSdk(String url) {
    this.url = URI.create(url);
  }

  /** Returns the payment's reference. The same key is charged only once. */
  String charge(String idempotencyKey, int cents) throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(url)
            .header("Idempotency-Key", idempotencyKey)
            .POST(HttpRequest.BodyPublishers.ofString(String.valueOf(cents)))
            .build();
    HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() == 429) {
      throw new RateLimited(
          Duration.ofSeconds(response.headers().firstValueAsLong("Retry-After").orElse(1)));
    } else if (response.statusCode() != 200) {
      throw new IOException("the provider answered " + response.statusCode());
    }
    return response.body();
  }
}
