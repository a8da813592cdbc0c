"""One definition per network, each with a table of sizes."""
