<?xml version="1.0"?>
<robot name="pincer">
  <link name="palm">
    <collision><origin xyz="0 0 -0.008"/><geometry><cylinder radius="0.05" length="0.016"/></geometry></collision>
  </link>

  <joint name="a_swivel" type="revolute">
    <parent link="palm"/><child link="a_hub"/><origin xyz="0.068 0 -0.012" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="0.5" velocity="6"/>
  </joint>
  <link name="a_hub">
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
  <joint name="a_knuckle" type="revolute">
    <parent link="a_hub"/><child link="a_proximal"/><origin xyz="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.0" upper="0.4" effort="0.5" velocity="6"/>
  </joint>
  <link name="a_proximal">
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.016 0.02 0.05"/></geometry></collision>
  </link>
  <joint name="a_bend" type="revolute">
    <parent link="a_proximal"/><child link="a_distal"/><origin xyz="0 0 0.06"/><axis xyz="0 -1 0"/>
    <limit lower="0.3" upper="2.3" effort="0.5" velocity="6"/>
  </joint>
  <link name="a_distal">
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.014 0.018 0.04"/></geometry></collision>
    <collision><origin xyz="0 0 0.045"/><geometry><sphere radius="0.011"/></geometry></collision>
  </link>

  <joint name="b_swivel" type="revolute">
    <parent link="palm"/><child link="b_hub"/><origin xyz="-0.068 0 -0.012" rpy="0 0 3.1416"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="0.5" velocity="6"/>
  </joint>
  <link name="b_hub">
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.012"/></geometry></collision>
  </link>
  <joint name="b_knuckle" type="revolute">
    <parent link="b_hub"/><child link="b_proximal"/><origin xyz="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.0" upper="0.4" effort="0.5" velocity="6"/>
  </joint>
  <link name="b_proximal">
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.016 0.02 0.05"/></geometry></collision>
  </link>
  <joint name="b_bend" type="revolute">
    <parent link="b_proximal"/><child link="b_distal"/><origin xyz="0 0 0.06"/><axis xyz="0 -1 0"/>
    <limit lower="0.3" upper="2.3" effort="0.5" velocity="6"/>
  </joint>
  <link name="b_distal">
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.014 0.018 0.04"/></geometry></collision>
    <collision><origin xyz="0 0 0.045"/><geometry><sphere radius="0.011"/></geometry></collision>
  </link>
</robot>
