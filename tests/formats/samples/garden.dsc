belief network "garden"
node Rain {
  name : "Rain overnight";
  type : discrete [ 2 ] = { "yes", "no" };
  position : (10, 20);
}
node Hose { type : discrete [ 3 ] = { "off", "low", "high" }; }
node Wet { type : discrete [ 2 ] = { "yes", "no" }; }
probability ( Rain ) { 0.25, 0.75; }
probability ( Hose ) { 0.5, 0.3, 0.2; }
probability ( Wet | Rain, Hose ) {
  (0, 0) : 0.7, 0.3;
  (1, 0) : 0.05, 0.95;
  (0, 1) : 0.8, 0.2;
  (1, 1) : 0.4, 0.6;
  (0, 2) : 0.99, 0.01;
  (1, 2) : 0.9, 0.1;
}
