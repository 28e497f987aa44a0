/** How new tasks become rows. It is not for users. */
@NullMarked
package dev.tidepool.store.write;

import org.jspecify.annotations.NullMarked;
